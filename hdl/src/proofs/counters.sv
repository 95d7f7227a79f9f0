// A segmented counter beside a plain one. It may lag for SETTLES cycles after a step.
module proof #(parameter WIDTH = 1, AMOUNT_BITS = 1, SETTLES = 0) (input [AMOUNT_BITS-1:0] amount);
  wire clk = 1, rst, wraps, is_settled;
  wire [WIDTH-1:0] value, start;
  any_reset reset (.rst);
  dut dut (.*);

  reg [WIDTH-1:0] plain;
  reg [SETTLES:0] stepped;
  always @(posedge clk) begin
    plain <= rst ? start : plain + amount;
    stepped <= rst ? 0 : {stepped, amount != 0} & ~(1 << SETTLES);
  end
  always @* if (!rst) begin
    equals_plain: assert (stepped != 0 || value == plain);
    wraps_on_time: assert (SETTLES != 0 || wraps == (amount && &plain));
  end
endmodule
