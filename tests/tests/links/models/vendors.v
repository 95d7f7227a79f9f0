// The vendors' primitives, on the bench's wires tck, tms, device_tdi and device_tdo. The bench defines `IDCODE`.
// Outputs that change as TCK rises may beat the clock through the fabric, so the models delay the clock.

// Lattice's: JTDI is TDI through a rising-edge register, JCE covers Capture-DR and Shift-DR, JSHIFT ignores the
// instruction, and JTDO goes through a falling-edge register.
module lattice_model (
  input  wire tck, tms, tdi, JTDO1, JTDO2,
  output wire tdo, JTCK, JSHIFT, JCE1, JCE2,
  output reg  JTDI
);
  wire [7:0] ir;
  wire captures;
  tap_model #(.IR_BITS(8), .IDCODE(`IDCODE)) tap (
    .tck(tck), .tms(tms), .tdi(tdi), .tdo(tdo), .ir(ir), .captures(captures), .shifts(JSHIFT),
    .is_user(ir == 8'h32 || ir == 8'h38), .user_tdo(ir == 8'h32 ? JTDO1 : JTDO2)
  );
  always @(posedge tck) JTDI <= tdi;
  assign #500 JTCK = tck;
  assign {JCE1, JCE2} = {ir == 8'h32, ir == 8'h38} & {2{captures || JSHIFT}};
endmodule

module JTAGG (
  input  wire JTDO1, JTDO2,
  output wire JTCK, JTDI, JSHIFT, JCE1, JCE2, JUPDATE, JRSTN, JRTI1, JRTI2
);
  lattice_model model (bench.tck, bench.tms, bench.device_tdi, JTDO1, JTDO2, bench.device_tdo, JTCK, JSHIFT, JCE1, JCE2, JTDI);
endmodule

// Nexus. A register that the parameters do not declare reads as ones.
module JTAG #(
  parameter MCER1EXIST = "NEXIST", MCER2EXIST = "NEXIST"
) (
  input  wire TCK, TMS, TDI, SMCLK, JTDO1, JTDO2,
  output wire TDO, TDO_OEN, JTCK, JTDI, JSHIFT, JCE1, JCE2, JUPDATE, JRSTN, JRTI1, JRTI2
);
  lattice_model model (
    TCK, TMS, TDI, JTDO1 || MCER1EXIST != "EXIST", JTDO2 || MCER2EXIST != "EXIST", TDO, JTCK, JSHIFT, JCE1, JCE2, JTDI
  );
endmodule

// AMD's. CAPTURE and SHIFT ignore the instruction, SEL says which chain is chosen, TDI is the pin itself, and TDO goes
// through a falling-edge register. A ZynqMP puts 0x24 above the six bits of its logic's instruction.
module BSCANE2 #(
  parameter integer JTAG_CHAIN = 1
) (
  input  wire TDO,
  output wire TCK, TDI, SEL, CAPTURE, SHIFT, DRCK, RESET, RUNTEST, TMS, UPDATE
);
  localparam integer IR_BITS = (`IDCODE & 32'h0FF0_0000) == 32'h0470_0000 ? 12 : 6;
  localparam [5:0] LOW = JTAG_CHAIN == 1 ? 6'h02 : JTAG_CHAIN == 2 ? 6'h03 : JTAG_CHAIN == 3 ? 6'h22 : 6'h23;
  localparam [IR_BITS-1:0] USER = {6'h24, LOW};
  wire [IR_BITS-1:0] ir;
  wire captures, shifts;
  tap_model #(.IR_BITS(IR_BITS), .IDCODE(`IDCODE)) tap (
    .tck(bench.tck), .tms(bench.tms), .tdi(bench.device_tdi), .tdo(bench.device_tdo),
    .ir(ir), .is_user(ir == USER), .user_tdo(TDO), .captures(captures), .shifts(shifts)
  );
  assign {TCK, TDI} = {bench.tck, bench.device_tdi};
  assign #500 {SEL, CAPTURE, SHIFT} = {ir == USER, captures, shifts};
endmodule

// Gowin's. One flag covers Capture-DR and Shift-DR, tdi_o is registered, and the reset output sticks high. Reports
// differ on whether the flag is registered too: here it is under ER2, and is not under ER1.
module GW_JTAG (
  input  wire tck_pad_i, tms_pad_i, tdi_pad_i, tdo_er1_i, tdo_er2_i,
  output wire tdo_pad_o, tck_o, test_logic_reset_o, run_test_idle_er1_o, run_test_idle_er2_o,
  output wire shift_dr_capture_dr_o, pause_dr_o, update_dr_o, enable_er1_o, enable_er2_o,
  output reg  tdi_o
);
  wire [7:0] ir;
  wire captures, shifts;
  reg late_flag;
  tap_model #(.IR_BITS(8), .IDCODE(`IDCODE)) tap (
    .tck(tck_pad_i), .tms(tms_pad_i), .tdi(tdi_pad_i), .tdo(tdo_pad_o), .ir(ir), .captures(captures), .shifts(shifts),
    .is_user(enable_er1_o || enable_er2_o), .user_tdo(enable_er1_o ? tdo_er1_i : tdo_er2_i)
  );
  always @(posedge tck_pad_i) {tdi_o, late_flag} <= {tdi_pad_i, captures || shifts};
  assign #500 tck_o = tck_pad_i;
  assign {enable_er1_o, enable_er2_o, test_logic_reset_o} = {ir == 8'h42, ir == 8'h43, 1'b1};
  assign shift_dr_capture_dr_o = enable_er2_o ? late_flag : captures || shifts;
endmodule

// Intel's, which has one name for each family. Its flags hold under either user instruction, and tdouser goes straight
// to the pin.
`define INTEL(NAME) \
module NAME ( \
  input  wire tck, tms, tdi, tdouser, \
  output wire tdo, tckutap, tmsutap, tdiutap, shiftuser, updateuser, runidleuser, clkdruser, usr1user \
); \
  wire [9:0] ir; \
  wire tap_tdo, shifts, updates, idles; \
  wire is_user = ir == 10'h00C || ir == 10'h00E; \
  reg user_drives; \
  tap_model #(.IR_BITS(10), .IDCODE(`IDCODE)) tap ( \
    .tck(tck), .tms(tms), .tdi(tdi), .tdo(tap_tdo), .ir(ir), .is_user(is_user), .user_tdo(1'b1), \
    .shifts(shifts), .updates(updates), .idles(idles) \
  ); \
  always @(negedge tck) user_drives <= is_user && shifts; \
  assign {tdo, tckutap, tmsutap, tdiutap} = {user_drives ? tdouser : tap_tdo, tck, tms, tdi}; \
  assign #500 {shiftuser, updateuser, runidleuser, usr1user} = {{shifts, updates, idles} & {3{is_user}}, ir == 10'h00E}; \
endmodule
`INTEL(cycloneive_jtag)
`INTEL(cycloneiv_jtag)
`INTEL(cyclonev_jtag)
`INTEL(cyclone10lp_jtag)
`INTEL(fiftyfivenm_jtag)
