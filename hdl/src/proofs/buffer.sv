// The buffer and the closer, under a packer that writes any words into the slots that are its own: the open one and,
// in a wide lane, the next one from a close on.
module proof #(parameter IS_SERIAL = 0, SLOTS = 2, ADDRESS_BITS = 2) (
  input wants_close, wants_commit, wants_next_slot, write, out_ready,
  input [ADDRESS_BITS-1:0] address, next_length,
  input [WIDTH-1:0] write_data
);
  localparam WIDTH = IS_SERIAL ? 8 : 1, SLOT_BITS = $clog2(SLOTS);
  wire clk = 1, rst, can_close, due, closing, in_loss, closed_loss, commit, out_valid, out_last;
  wire [WIDTH-1:0] out_data;
  wire [SLOT_BITS-1:0] open_slot;
  wire close = wants_close && can_close;
  wire [SLOT_BITS-1:0] slot =
    !(wants_next_slot && closing && !IS_SERIAL) ? open_slot : open_slot == SLOTS - 1 ? 0 : open_slot + 1;
  wire [SLOT_BITS+ADDRESS_BITS-1:0] write_address = {slot, address};
  reg [ADDRESS_BITS-1:0] last_word;
  any_reset reset (.rst);
  dut dut (.*);
  stream_rules #(WIDTH + 1) rules (.rst, .valid(out_valid), .ready(out_ready), .word({out_last, out_data}));

  // The lowest bit of one word of the memory, chosen by the solver, as it was last written.
  wire [SLOT_BITS-1:0] watched_slot = $anyconst;
  wire [ADDRESS_BITS-1:0] watched_address = $anyconst;
  reg is_written = 0, written, has_length = 0;
  wire writes_watched = !rst && write && write_address == {watched_slot, watched_address};
  wire writes_length = IS_SERIAL ? write && address == 0 : close;
  // A serial packet's length is bits 3 and up of its first byte, and is more than that byte.
  assign commit = wants_commit && closing && (!IS_SERIAL || (has_length && last_word != 0 && !writes_length));
  always @(posedge clk) begin
    if (writes_watched) written <= write_data[0];
    is_written <= !rst && (is_written || writes_watched);
    if (writes_length) last_word <= IS_SERIAL ? write_data >> 3 : next_length;
    has_length <= !rst && !commit && (has_length || writes_length);
  end

  wire sent = out_valid && out_ready, is_due, is_known, expected, is_late;
  wire [2:0] held;
  wire [ADDRESS_BITS-1:0] length;
  reg [ADDRESS_BITS-1:0] position = 0;
  wire has_watched = open_slot == watched_slot && (is_written || writes_watched);
  ledger #(ADDRESS_BITS + 2) packets (
    .reset(rst), .put(commit), .word({last_word, has_watched, writes_watched ? write_data[0] : written}),
    .get(sent && out_last), .held, .is_due, .watched({length, is_known, expected})
  );
  always @(posedge clk) if (rst || (sent && out_last)) position <= 0; else if (sent) position <= position + 1;

  patience #(7) prompt (.clk, .waiting(!rst && held != 0 && !out_valid), .expired(is_late));
  always @* if (!rst) begin
    only_complete_packets: assert (!out_valid || held != 0);
    in_order: assert (!(out_valid && is_due && is_known && position == watched_address) || out_data[0] == expected);
    packets_stay_whole: assert (!(out_valid && is_due) || out_last == (position == length));
    is_delivered: assert (!is_late);
  end
endmodule
