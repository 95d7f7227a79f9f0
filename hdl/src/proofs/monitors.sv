// What several proofs share. Clocks are as in cells.v, so a design with one clock has it tied high.

// High in the first step only. That step starts from any state at all, so it stands for the last cycle of every reset.
module any_reset (output reg rst = 1);
  always @($global_clock) rst <= 0;
endmodule

// Counts the words that enter and leave a block, and remembers one of them. The solver chooses which, so what holds
// for the watched word holds for each.
module ledger #(parameter WIDTH = 1, COUNT_BITS = 3) (
  input reset, put, get,
  input [WIDTH-1:0] word,
  output reg [COUNT_BITS-1:0] held,
  output is_due,  // The watched word is the next to leave
  output reg [WIDTH-1:0] watched
);
  reg [COUNT_BITS-1:0] ahead = 0;
  reg was_chosen = 0, is_inside = 0;
  wire choose = $anyseq;
  assign is_due = is_inside && ahead == 0;
  initial held = 0;

  always @($global_clock) begin
    held <= held + put - get;
    if (get && is_due) is_inside <= 0;
    else if (get && is_inside) ahead <= ahead - 1;
    if (put && choose && !was_chosen) begin
      {was_chosen, is_inside, watched} <= {2'b11, word};
      ahead <= held - get;
    end
    if (reset) {held, ahead, was_chosen, is_inside} <= 0;
  end

  always @* if (!reset) begin
    nothing_invented: assert (!get || held != 0);
    nothing_piles_up: assert (!(&held));
  end
endmodule

// `expired` once `waiting` has been high in more than LIMIT cycles in a row.
module patience #(parameter LIMIT = 1) (input clk, waiting, output expired);
  reg [$clog2(LIMIT + 1)-1:0] waited = 0;
  always @($global_clock) waited <= waiting ? waited + clk : 0;
  assign expired = waiting && waited == LIMIT;
endmodule

// Any source that obeys AXI4-Stream.
module any_source #(parameter WIDTH = 1) (input rst, ready, output valid, output [WIDTH-1:0] word);
  reg is_stalled = 0, was_reset = 0;
  reg [WIDTH-1:0] offered;
  wire [WIDTH:0] choice = $anyseq;
  assign {valid, word} = is_stalled ? {1'b1, offered} : {choice[WIDTH] && !was_reset, choice[WIDTH-1:0]};
  always @($global_clock) {is_stalled, was_reset, offered} <= {valid && !ready && !rst, rst, word};
endmodule

// The rules of AXI4-Stream for a source; `word` is its data and its last.
module stream_rules #(parameter WIDTH = 1) (input rst, valid, ready, input [WIDTH-1:0] word);
  reg is_stalled = 0, was_reset = 0;
  reg [WIDTH-1:0] offered;
  always @($global_clock) {is_stalled, was_reset, offered} <= {valid && !ready && !rst, rst, word};
  always @* begin
    offer_stands: assert (!is_stalled || (valid && word == offered));
    reset_drops_valid: assert (!was_reset || !valid);
  end
endmodule

// The main clock and reset, and the writer's clock, which with CLOCKS = 2 is unrelated to it. `is_running` rises when the
// data path has left its reset.
module lane_clocks #(parameter CLOCKS = 1) (input reader_reset, output clk, far_clk, rst, is_running);
  wire [1:0] ticks = $anyseq;
  any_reset reset (.rst);
  assign clk = CLOCKS == 1 || rst || ticks[0];
  assign far_clk = CLOCKS == 1 || ticks[1];
  assign is_running = !rst && !reader_reset;
endmodule
