// The way into a loss, across two clocks. The packer takes rows at any pace and may close a packet at any time.
module proof #(parameter COUNT_BITS = 1) (input fired, has_free_slot, wants_fetch, packs, wants_close, wants_commit);
  wire rst, clk, far_clk, reader_reset, writer_reset, is_running;
  wire push, dropping, resuming, full, available, control, data, can_close, due, closing, in_loss, closed_loss;
  wire [COUNT_BITS-1:0] count;
  reg holds_row = 0, has_resumed = 0;
  wire fetch = wants_fetch && available && (packs || !holds_row);
  wire close = wants_close && can_close, commit = wants_commit && closing, tick = 0, next_row = 0;
  wire [1:0] word = 0;
  lane_clocks #(2) clocks (.*);
  dut dut (.*);
  always @(posedge clk) holds_row <= is_running && (fetch || (holds_row && !packs));
  always @($global_clock) if (is_running && !writer_reset && resuming) has_resumed <= 1;

  always @* if (is_running) loss_spans_no_row: assert (has_resumed || !in_loss || !(holds_row || available));
endmodule
