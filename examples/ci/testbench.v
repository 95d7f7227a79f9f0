// Makes 1,000 random requests of the arbiter, and saves what the trace core sees in the folder `trace`.
module testbench;
  reg clk = 0, rst = 1;
  always #5 clk = !clk;

  reg [15:0] random = 1;
  integer made = 0;
  wire [3:0] waiting;
  wire [1:0] grant_port, state;
  wire [1:0] port = random[9:8];
  wire request = made < 1000 && random[1:0] == 0 && !waiting[port];
  wire grant;

  always @(posedge clk) begin
    random <= random * 16'd25173 + 16'd13849 + random[15:11];
    if (request && !rst) made <= made + 1;
  end

  arbiter arbiter (clk, rst, request, port, waiting, grant, grant_port, state);

  wire [31:0] tdata;
  wire tvalid, tlast;
  wire tready = 1'b1;

  arbiter_trace core (
    .clk(clk), .rst(rst),
    .request_valid(request), .request_port(port),
    .grant_valid(grant), .grant_port(grant_port),
    .fsm_state(state),
    .queue_waiting(3'd0 + waiting[0] + waiting[1] + waiting[2] + waiting[3]),
    .m_axis_tdata(tdata), .m_axis_tvalid(tvalid), .m_axis_tready(tready), .m_axis_tlast(tlast)
  );

  arbiter_trace_sink #(.FOLDER("trace")) sink (
    .clk(clk), .rst(rst),
    .m_axis_tdata(tdata), .m_axis_tvalid(tvalid), .m_axis_tready(tready)
  );

  initial begin
    repeat (4) @(posedge clk);
    rst <= 0;
    wait (made == 1000);
    // The last requests have yet to be served.
    repeat (100) @(posedge clk);
    sink.finish;
  end
endmodule
