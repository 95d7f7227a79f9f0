// A model of the vendor's cell, for simulators. The schemas do not list it.
module SB_LUT4 #(parameter [15:0] LUT_INIT = 0) (input wire I0, I1, I2, I3, output wire O);
  assign O = LUT_INIT[{I3, I2, I1, I0}];
endmodule
