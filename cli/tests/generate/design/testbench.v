// Runs the module DUT, by default a generated top, for CYCLES, and saves its trace. If TOP names the design, log.vh
// writes the same events to log.
`ifndef DUT
`define DUT core_top
`define PORTS .rst_n(!rst), .slow_clk(clk), .ready(ready), .uart_tx(), .m_axis_tready(1'b1), .m_axis_tlast()
`endif

module testbench;
  localparam CYCLES = 400;
  reg clk = 1'b0;
  always #5 clk = ~clk;
  integer cycle = -10;
  wire rst = cycle < 0;
  always @(posedge clk) cycle <= cycle + 1;
  wire ready = cycle % 7 > 2;

  wire [63:0] tdata;
  wire tvalid;
  `DUT top (.clk(clk), .m_axis_tdata(tdata), .m_axis_tvalid(tvalid), `PORTS);
  core_sink #(.FOLDER("trace")) sink (.clk(clk), .rst(rst), .m_axis_tdata(tdata), .m_axis_tvalid(tvalid), .m_axis_tready(1'b1));
  always @(posedge clk) if (cycle == CYCLES) sink.finish;

`ifdef TOP
  integer log;
  reg [63:0] previous;
  initial log = $fopen("log", "w");
  always @(posedge clk)
    if (!rst && cycle < CYCLES) begin
`include "log.vh"
    end
`endif
endmodule
