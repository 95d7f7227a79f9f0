// The recorder and the ring, under any commands, events, triggers and reader.
module proof #(parameter DEPTH = 8, COMMAND_BITS = 1) (
  input command_valid, cause, flush, fired, word, wants_fetch,
  input [COMMAND_BITS-1:0] command
);
  localparam BITS = $clog2(DEPTH);
  wire clk = 1, rst, push, is_mark, pushed_word, evicts, available, data, armed, triggered, stopped, restarts, expired;
  wire [6:0] after;
  wire fetch = wants_fetch && available;
  any_reset reset (.rst);
  dut dut (.*);

  wire [BITS:0] held;
  wire is_due, watched_word, watched_is_mark;
  ledger #(2, BITS + 1) rows (
    .reset(rst), .put(push), .word({is_mark, pushed_word}), .get(fetch || evicts), .held, .is_due,
    .watched({watched_is_mark, watched_word})
  );

  // The rows from the trigger's on, and how many should follow it.
  reg [BITS:0] since = 0;
  reg [BITS-1:0] share;
  reg shows_watched = 0, has_expired = 0;
  always @(posedge clk) begin
    shows_watched <= !rst && fetch && is_due;
    since <= rst || restarts ? 0 : since + (push && (triggered || stopped));
    has_expired <= !rst && !restarts && (has_expired || (triggered && expired));
    if (armed) share <= after[6-:BITS];
  end

  always @* if (!rst) begin
    ring_never_overflows: assert (held + push - evicts - fetch <= DEPTH);
    rows_stay_in_order: assert (!shows_watched || data == watched_word);
    evicts_only_when_crowded: assert (!evicts || held == DEPTH - 1);
    trigger_is_queued: assert (!(triggered && since == 0) || (push && is_mark));
    trigger_stays: assert (!(evicts && triggered) || since < DEPTH - 1);
    share_is_exact: assert (stopped ? has_expired || since == share + 1 : !triggered || since <= share);
    nothing_follows_the_end: assert (!(stopped && push));
  end
endmodule
