// The time that a further domain gives its events, from the first one after reset on.
module proof #(parameter TIME_BITS = 1);
  wire rst, clk, far_clk, reader_reset, writer_reset, is_running, push, dropping, resuming, fired = 0, tick = 0;
  wire [TIME_BITS-1:0] stamp;
  lane_clocks #(2) clocks (.*);
  dut dut (.*);

  // The number of the last main edge, and its value when the event that gets `stamp` was sampled.
  reg [TIME_BITS-1:0] last_edge = -1, sampling = 0, sampled = 0;
  always @(posedge clk) if (!rst) last_edge <= last_edge + 1;
  always @(posedge far_clk) {sampled, sampling} <= {sampling, last_edge};
  wire [TIME_BITS-1:0] error = stamp - sampled;
  always @* if (is_running && !writer_reset) within_a_cycle: assert (error <= 1 || &error);
endmodule
