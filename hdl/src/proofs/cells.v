// How the proofs see registers and memories. Time moves in steps, and a clock that is high in a step has its rising
// edge at the end of that step. So free clocks tick in any order, at any ratio, together, or not at all.

(* techmap_celltype = "$dff" *)
module register #(parameter WIDTH = 1, CLK_POLARITY = 1) (input CLK, input [WIDTH-1:0] D, output reg [WIDTH-1:0] Q);
  wire _TECHMAP_FAIL_ = !CLK_POLARITY;
  always @($global_clock) if (CLK) Q <= D;
endmodule

(* techmap_celltype = "$adff" *)
module preset_register #(parameter WIDTH = 1, CLK_POLARITY = 1, ARST_POLARITY = 1, ARST_VALUE = 0) (
  input CLK, ARST, input [WIDTH-1:0] D, output [WIDTH-1:0] Q
);
  reg [WIDTH-1:0] state;
  assign Q = ARST ? ARST_VALUE : state;
  always @($global_clock) state <= CLK && !ARST ? D : Q;
endmodule

// The first stage of a synchroniser: each bit that changed in the last step is taken as old or new, on its own.
module late_dff #(parameter WIDTH = 1, CLK_POLARITY = 1) (input CLK, input [WIDTH-1:0] D, output reg [WIDTH-1:0] Q);
  reg  [WIDTH-1:0] old;
  wire [WIDTH-1:0] late;
  \$anyseq #(.WIDTH(WIDTH)) choice (.Y(late));
  always @($global_clock) begin
    old <= D;
    if (CLK) Q <= (old & late) | (D & ~late);
  end
endmodule

// A read that meets a write to its address gives any word at all. So does a read past the end, and every read of a
// memory of more than 16 words: what holds then does not depend on the contents.
(* techmap_celltype = "$mem_v2" *)
module memory #(
  parameter WIDTH = 1, ABITS = 1, SIZE = 1, RD_PORTS = 1, WR_PORTS = 1, MEMID = "", OFFSET = 0, INIT = 0,
  RD_CLK_ENABLE = 0, RD_CLK_POLARITY = 0, RD_TRANSPARENCY_MASK = 0, RD_COLLISION_X_MASK = 0, RD_WIDE_CONTINUATION = 0,
  RD_CE_OVER_SRST = 0, RD_ARST_VALUE = 0, RD_SRST_VALUE = 0, RD_INIT_VALUE = 0,
  WR_CLK_ENABLE = 0, WR_CLK_POLARITY = 0, WR_PRIORITY_MASK = 0, WR_WIDE_CONTINUATION = 0
) (
  input RD_CLK, RD_EN, RD_ARST, RD_SRST, WR_CLK,
  input [ABITS-1:0] RD_ADDR, WR_ADDR,
  input [WIDTH-1:0] WR_EN, WR_DATA,
  output [WIDTH-1:0] RD_DATA
);
  wire _TECHMAP_FAIL_ = RD_PORTS != 1 || WR_PORTS != 1 || RD_CLK_ENABLE;
  localparam KEPT = SIZE <= 16 ? SIZE : 0;
  wire collides = WR_CLK && WR_EN[0] && WR_ADDR == RD_ADDR;
  wire [WIDTH-1:0] garbage;
  \$anyseq #(.WIDTH(WIDTH)) choice (.Y(garbage));

  wire [WIDTH-1:0] found [0:KEPT];
  assign found[0] = garbage;
  genvar at;
  for (at = 0; at < KEPT; at = at + 1) begin : place
    reg [WIDTH-1:0] word;
    always @($global_clock) if (WR_CLK && WR_EN[0] && WR_ADDR == at) word <= WR_DATA;
    assign found[at + 1] = RD_ADDR == at ? word : found[at];
  end
  assign RD_DATA = collides ? garbage : found[KEPT];
endmodule
