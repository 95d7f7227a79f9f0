// Admission alone: the queue may be full, and tracing may be told to resume, in any cycles at all.
module proof #(parameter EVENTS = 1, COUNT_BITS = 1) (input tick, full, resume, input [EVENTS-1:0] fired);
  wire rst, clk, far_clk, reader_reset, writer_reset, is_running, push, dropping, resuming;
  wire [COUNT_BITS-1:0] discarded;
  wire [2:0] count_stages;
  lane_clocks clocks (.*);
  dut dut (.*);

  // An event is kept if its row is pushed. The others are counted here one by one, and the count of each of the last
  // cycles is remembered, the newest lowest.
  wire [EVENTS-1:0] missing = push ? 0 : fired;
  reg [COUNT_BITS-1:0] count;
  reg [4*COUNT_BITS-1:0] counts;
  reg was_missing;
  always @* begin
    count = counts;
    for (int at = 0; at < EVENTS; at++) count = count + missing[at];
  end
  always @(posedge clk) {was_missing, counts} <= is_running ? {|missing, counts[3*COUNT_BITS-1:0], count} : 0;

  always @* if (is_running) begin
    the_rest_are_counted: assert (discarded == counts[count_stages*COUNT_BITS +: COUNT_BITS]);
    losses_are_marked: assert (!was_missing || dropping || resuming);
    full_is_obeyed: assert (!(push && full));
  end
endmodule
