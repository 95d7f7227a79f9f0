// The settings under any writes, against a plain array that takes a copy at each write to its first byte.
module proof #(parameter FROM_CPU = 0, WORD_BITS = 1, MASK_AT = 0) (
  input wants_write, input [WORD_BITS-1:0] new_word
);
  wire clk = 1, rst;
  wire [1:0] switches;
  wire [8:0] mask;
  any_reset reset (.rst);

  // A command's word holds for a second cycle.
  reg was_valid = 0;
  reg [WORD_BITS-1:0] old_word;
  wire valid = wants_write && !was_valid && !rst;
  wire [WORD_BITS-1:0] word = was_valid ? old_word : new_word;
  dut dut (.*);

  wire [WORD_BITS-9:0] address = word >> 8;
  reg [63:0] written = 0;
  reg [8:0] whole = 0, whole_before = 0;
  always @(posedge clk) begin
    {was_valid, old_word, whole_before} <= {valid, word, whole};
    if (was_valid && address >= 2) written[8*(address-2)+:8] <= word[7:0];
    if (was_valid && address == 2) whole <= written[MASK_AT+:9];
  end

  always @* if (!rst) only_whole_settings_act: assert (FROM_CPU ? mask == whole_before : !switches || mask == whole);
endmodule
