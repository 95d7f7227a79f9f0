// The vendors' primitives, on the bench's wires tck, tms, device_tdi and device_tdo.

// The ECP5's. JTDI is TDI through a rising-edge register, JCE1 covers Capture-DR and Shift-DR, JSHIFT ignores the
// instruction, and JTDO1 goes through a falling-edge register. The outputs change as TCK rises and may beat JTCK
// through the fabric, so JTCK is late here.
module JTAGG (
  input  wire JTDO1, JTDO2,
  output wire JTCK, JSHIFT, JCE1, JCE2, JUPDATE, JRSTN, JRTI1, JRTI2,
  output reg  JTDI
);
  wire is_user, captures;
  tap_model #(.IR_BITS(8), .IDCODE(32'h4111_3043), .USER(8'h32)) tap (
    .tck(bench.tck), .tms(bench.tms), .tdi(bench.device_tdi), .tdo(bench.device_tdo),
    .user_tdo(JTDO1), .is_user(is_user), .captures(captures), .shifts(JSHIFT)
  );
  always @(posedge bench.tck) JTDI <= bench.device_tdi;
  assign #500 JTCK = bench.tck;
  assign JCE1 = is_user && (captures || JSHIFT);
endmodule

// The 7-series'. CAPTURE and SHIFT ignore the instruction, SEL says which chain is chosen, TDI is the pin itself, and
// TDO goes through a falling-edge register.
module BSCANE2 #(
  parameter integer JTAG_CHAIN = 1
) (
  input  wire TDO,
  output wire TCK, TDI, SEL, CAPTURE, SHIFT, DRCK, RESET, RUNTEST, TMS, UPDATE
);
  localparam [5:0] USER = JTAG_CHAIN == 1 ? 6'h02 : JTAG_CHAIN == 2 ? 6'h03 : JTAG_CHAIN == 3 ? 6'h22 : 6'h23;
  wire is_user, captures, shifts;
  tap_model #(.IR_BITS(6), .IDCODE(32'h0362_D093), .USER(USER)) tap (
    .tck(bench.tck), .tms(bench.tms), .tdi(bench.device_tdi), .tdo(bench.device_tdo),
    .user_tdo(TDO), .is_user(is_user), .captures(captures), .shifts(shifts)
  );
  assign {TCK, TDI} = {bench.tck, bench.device_tdi};
  assign #500 {SEL, CAPTURE, SHIFT} = {is_user, captures, shifts};
endmodule
