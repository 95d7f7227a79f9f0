// Runs DUT for CYCLES and saves its trace, while log.vh writes the same events to log.
module testbench;
  localparam CYCLES = 300;
  reg clk = 1'b0;
  always #5 clk = ~clk;
  integer cycle = -10;
  wire rst = cycle < 0;
  always @(posedge clk) cycle <= cycle + 1;

  wire [63:0] tdata;
  wire tvalid;
  `DUT top (.clk(clk), .rst(rst), .m_axis_tdata(tdata), .m_axis_tvalid(tvalid) `MORE_PORTS);
  core_sink #(.FOLDER("trace")) sink (.clk(clk), .rst(rst), .m_axis_tdata(tdata), .m_axis_tvalid(tvalid), .m_axis_tready(1'b1));
  always @(posedge clk) if (cycle == CYCLES) sink.finish;

  integer log;
  reg [63:0] previous;
  initial log = $fopen("log", "w");
  always @(posedge clk)
    if (!rst && cycle < CYCLES) begin
`include "log.vh"
    end
endmodule
