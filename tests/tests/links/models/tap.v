// An IEEE 1149.1 TAP with IDCODE and BYPASS, and instructions whose registers are outside it.
module tap_model #(
  parameter integer IR_BITS = 4,
  parameter [31:0] IDCODE = 32'h0000_0001
) (
  input  wire tck, tms, tdi, is_user, user_tdo,
  output reg  tdo,
  output reg  [IR_BITS-1:0] ir = ~0,
  output wire captures, shifts, updates, idles
);
  localparam RESET = 0, IDLE = 1, SELECT = 2, CAPTURE = 3, SHIFT = 4, EXIT1 = 5, PAUSE = 6, EXIT2 = 7, UPDATE = 8;
  reg [3:0] state = RESET;
  reg in_ir = 1'b0, is_idcode = 1'b1, bypass;
  reg [IR_BITS-1:0] ir_shift;
  reg [31:0] idcode;

  assign updates = state == UPDATE && !in_ir;
  assign idles = state == IDLE;
  assign captures = state == CAPTURE && !in_ir;
  assign shifts = state == SHIFT && !in_ir;

  always @(posedge tck) begin
    case (state)
      RESET: {state, in_ir} <= {tms ? RESET[3:0] : IDLE[3:0], 1'b0};
      IDLE, UPDATE: {state, in_ir} <= {tms ? SELECT[3:0] : IDLE[3:0], 1'b0};
      SELECT: if (!tms) state <= CAPTURE; else if (in_ir) state <= RESET; else in_ir <= 1'b1;
      CAPTURE, SHIFT: state <= tms ? EXIT1 : SHIFT;
      EXIT1: state <= tms ? UPDATE : PAUSE;
      PAUSE: state <= tms ? EXIT2 : PAUSE;
      EXIT2: state <= tms ? UPDATE : SHIFT;
    endcase
    if (state == CAPTURE) {ir_shift, idcode, bypass} <= {{IR_BITS - 1{1'b0}}, 1'b1, IDCODE, 1'b0};
    if (state == SHIFT) {ir_shift, idcode, bypass} <= {tdi, ir_shift[IR_BITS-1:1], tdi, idcode[31:1], tdi};
  end

  always @(negedge tck) begin
    if (state == RESET) {ir, is_idcode} <= {{IR_BITS{1'b1}}, 1'b1};
    if (state == UPDATE && in_ir) {ir, is_idcode} <= {ir_shift, 1'b0};
    // Outside a shift the pin floats, and a pull-up holds it.
    tdo <= state != SHIFT ? 1'b1 : in_ir ? ir_shift[0] : is_user ? user_tdo : is_idcode ? idcode[0] : bypass;
  end
endmodule
