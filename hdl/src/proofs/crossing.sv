// Settings on their way into a further domain, changing in any cycle.
module proof (input [8:0] value);
  wire rst, clk, far_clk, is_running, reader_reset;
  wire [8:0] seen;
  lane_clocks #(2) clocks (.*);
  dut dut (.*);

  (* hierconn *) wire \dut.u_far_crossing.copies , \dut.u_far_crossing.main_reset ;
  (* hierconn *) wire [8:0] \dut.u_far_crossing.mask_e_a_held ;
  reg [8:0] held_before;
  always @($global_clock) held_before <= \dut.u_far_crossing.mask_e_a_held ;
  always @* if (is_running && !\dut.u_far_crossing.main_reset && \dut.u_far_crossing.copies )
    steady_while_copied: assert (\dut.u_far_crossing.mask_e_a_held == held_before);
endmodule
