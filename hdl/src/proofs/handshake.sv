// The handshake that ends a loss across two clocks. The queue may be full, and the packer may close a packet, in any
// cycles at all.
module proof #(parameter COUNT_BITS = 1) (
  input fired, may_be_full, rows_waiting, has_free_slot, wants_close, wants_commit
);
  wire rst, clk, far_clk, reader_reset, writer_reset, is_running;
  wire push, dropping, resuming, full, can_close, due, closing, in_loss, closed_loss;
  wire [COUNT_BITS-1:0] count;
  wire close = wants_close && can_close, commit = wants_commit && closing, tick = 0;
  lane_clocks #(2) clocks (.*);
  dut dut (.*);

  // A real queue is too deep to fill again within twelve cycles of resuming, while the count settles.
  reg [11:0] resumed = 0;
  reg [COUNT_BITS-1:0] missing = 0, missing_at_resume = 0;
  reg is_unreported = 0;
  wire resumes = !writer_reset && resuming;
  assign full = may_be_full && !resuming && resumed == 0;
  always @($global_clock) if (is_running) begin
    if (far_clk && !writer_reset) begin
      resumed <= {resumed, resuming};
      missing <= missing + (fired && !push);
      if (resuming) {is_unreported, missing_at_resume} <= {1'b1, missing};
    end
    if (clk && close && in_loss) is_unreported <= 0;
  end

  always @* if (is_running) begin
    loss_is_real: assert (!in_loss || is_unreported || (!writer_reset && (dropping || resuming)));
    resumes_once: assert (!resumes || (push && in_loss && !is_unreported));
    count_is_exact: assert (!(close && in_loss && !is_unreported)
      && (!(closing && closed_loss) || count == missing_at_resume));
  end
endmodule
