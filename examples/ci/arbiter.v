// Serves four ports in turn, each for six cycles. With STARVE defined it always prefers the lowest port: a fault
// that no single transaction shows, but the trace does.
module arbiter (
  input wire clk,
  input wire rst,
  input wire request,
  input wire [1:0] request_port,
  output reg [3:0] waiting,
  output wire grant,
  output reg [1:0] grant_port,
  output reg [1:0] state
);
  localparam [1:0] IDLE = 0, SERVING = 1;

  reg [2:0] left;
  assign grant = state == IDLE && waiting[grant_port];

  always @(posedge clk) begin
    if (request) waiting[request_port] <= 1'b1;
    if (grant) begin
      waiting[grant_port] <= 1'b0;
      state <= SERVING;
      left <= 3'd5;
    end else if (state == SERVING) begin
      left <= left - 3'd1;
      if (left == 0) state <= IDLE;
    end
    if (state == IDLE) grant_port <= grant_port + 2'd1;
`ifdef STARVE
    if (grant) grant_port <= 2'd0;
`endif
    if (rst) {waiting, grant_port, state} <= 0;
  end
endmodule
