// A block between SOURCES streams and one. Each word becomes PARTS words of WIDTH bits, each packet gains TRAILER
// words, and a word that is next to leave is on offer within LATENCY cycles. IS_WIRED: it leaves as it enters.
module proof #(parameter SOURCES = 1, WIDTH = 1, PARTS = 1, TRAILER = 0, LATENCY = 1, IS_WIRED = 0) (input out_ready);
  localparam IN_WIDTH = WIDTH * PARTS;
  wire clk = 1, rst, out_valid, out_last;
  wire [WIDTH-1:0] out_data;
  wire [SOURCES-1:0] in_valid, in_ready, in_last;
  wire [SOURCES*IN_WIDTH-1:0] in_data;
  any_reset reset (.rst);
  dut dut (.*);
  stream_rules #(WIDTH + 1) rules (.rst, .valid(out_valid), .ready(out_ready), .word({out_last, out_data}));

  for (genvar at = 0; at < SOURCES; at++) begin : sources
    any_source #(IN_WIDTH + 1) source (
      .rst, .valid(in_valid[at]), .ready(in_ready[at]), .word({in_last[at], in_data[at*IN_WIDTH +: IN_WIDTH]})
    );
  end
  wire [SOURCES-1:0] taken = in_valid & in_ready;
  wire sent = out_valid && out_ready;
  reg [IN_WIDTH:0] word;
  always @* begin
    word = 0;
    for (int at = 0; at < SOURCES; at++) if (taken[at]) word = {in_last[at], in_data[at*IN_WIDTH +: IN_WIDTH]};
  end

  if (IS_WIRED) begin : arbiter
    reg [SOURCES-1:0] owner = 0;
    always @(posedge clk) if (rst) owner <= 0; else if (sent) owner <= out_last ? 0 : taken;
    // A source that waits sees each of the others end at most one packet.
    wire [$clog2(SOURCES)-1:0] any = $anyconst;
    wire is_passed_over, is_idle;
    patience #(SOURCES) fair (
      .clk(sent && out_last), .waiting(!rst && any < SOURCES && in_valid[any] && !taken[any]), .expired(is_passed_over)
    );
    patience #(LATENCY) prompt (
      .clk, .waiting(!rst && !out_valid && (owner ? |(in_valid & owner) : |in_valid)), .expired(is_idle)
    );
    always @* if (!rst) begin
      in_order: assert (sent ? taken != 0 && (taken & (taken - 1)) == 0 && {out_last, out_data} == word : taken == 0);
      packets_stay_whole: assert (!owner || !taken || taken == owner);
      takes_turns: assert (!is_passed_over);
      is_delivered: assert (!is_idle);
    end
  end else begin : pipeline
    reg [$clog2(PARTS):0] part = 0;
    reg [$clog2(TRAILER + 1):0] trailer_left = 0;
    wire is_data = trailer_left == 0, is_last_part = part == PARTS - 1;
    // Of a word wider than four bits, the lowest bit stands for the rest.
    localparam BITS = IN_WIDTH <= 4 ? WIDTH : 1;
    wire [2:0] held;
    wire [BITS*PARTS-1:0] watched;
    wire is_due, is_late, is_refused;
    wire leaves = sent && is_data && is_last_part;
    ledger #(BITS * PARTS) words (
      .reset(rst), .put(|taken), .word(word[BITS*PARTS-1:0]), .get(leaves), .held, .is_due, .watched
    );
    // With a trailer, the output does not show where the data ends, so the marks wait here, the oldest lowest.
    reg [3:0] lasts = 0;
    always @(posedge clk) begin
      lasts <= (lasts | (|taken && word[IN_WIDTH]) << held) >> leaves;
      if (sent && is_data) part <= is_last_part ? 0 : part + 1;
      if (sent) trailer_left <= !is_data ? trailer_left - 1 : is_last_part && lasts[0] ? TRAILER : 0;
      if (rst) {part, trailer_left, lasts} <= 0;
    end
    patience #(LATENCY) prompt (.clk, .waiting(!rst && !out_valid && (held != 0 || !is_data)), .expired(is_late));
    patience #(1) open (.clk, .waiting(!rst && held == 0 && is_data && !in_ready), .expired(is_refused));
    always @* if (!rst) begin
      in_order: assert (!(out_valid && is_data && is_due) || out_data[BITS-1:0] == watched[part*BITS +: BITS]);
      packets_stay_whole: assert (!out_valid || out_last == (TRAILER ? trailer_left == 1 : is_last_part && lasts[0]));
      is_delivered: assert (!is_late && !is_refused);
    end
  end
endmodule
