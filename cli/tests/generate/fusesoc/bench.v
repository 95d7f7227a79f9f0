// Fires `irq` at edges 7 and 8, and saves the trace.
module bench;
  reg clk = 0, rst = 1;
  integer cycle = 0;
  wire [7:0] tdata;
  wire tvalid;

  always #5 clk = !clk;
  always @(posedge clk) cycle <= rst ? 0 : cycle + 1;

  irq_trace trace (
    .clk(clk), .rst(rst),
    .irq_valid(cycle == 7 || cycle == 8), .irq_line(cycle == 7 ? 5'd3 : 5'd30),
    .m_axis_tdata(tdata), .m_axis_tvalid(tvalid), .m_axis_tready(1'b1)
  );
  irq_trace_sink #(.FOLDER("../trace")) sink (
    .clk(clk), .rst(rst),
    .m_axis_tdata(tdata), .m_axis_tvalid(tvalid), .m_axis_tready(1'b1)
  );

  initial begin
    #40 rst = 0;
    #200 sink.finish;
  end
endmodule
