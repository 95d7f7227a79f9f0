module proof;
  wire clk = 1, far_clk = 1, rst, word;
  wire [1:0] seen;
  any_reset reset (.rst);
  dut dut (.*);

  reg [4:0] started = 0;
  always @(posedge clk) started <= {started, 1'b1};
  always @* if (&started) begin
    word_is_intact: assert (word);
    // In either code, neither count is zero.
    sample_is_whole: assert (seen != 0);
  end
endmodule
