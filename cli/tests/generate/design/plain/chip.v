module counter #(parameter STEP = 1) (input wire clk, rst);
  reg [9:2] count;
  reg [0:7] mirrored;
  reg signed [5:0] level;
  always @(posedge clk) begin
    count <= rst ? 8'd0 : count + STEP;
    mirrored <= rst ? 8'd0 : count;
    level <= rst ? 6'sd0 : level - 6'sd7;
  end
endmodule

(* keep_hierarchy *)
module worker (input wire clk, rst, ready);
  localparam [1:0] IDLE = 0, BUSY = 1, DONE = 3;
  reg [1:0] state;
  reg [7:0] memory[4:7];
  reg [1:0] slot;
  wire [1:0] slots[0:1];
  assign slots[0] = ~slot;
  assign slots[1] = slot;
  wire M_AXIS_TVALID_o = state == BUSY;
  wire M_AXIS_TREADY_i = ready;
  reg [11:0] M_AXIS_TDATA_o;

  genvar lane;
  generate
    for (lane = 0; lane < 2; lane = lane + 1) begin : lanes
      counter #(.STEP(3 + lane)) u (.clk(clk), .rst(rst));
    end
  endgenerate

  always @(posedge clk) begin
    slot <= rst ? 2'd0 : slot + 1'b1;
    M_AXIS_TDATA_o <= rst ? 12'd0 : M_AXIS_TDATA_o + 12'd37;
    memory[4+slot] <= M_AXIS_TDATA_o[7:0];
    if (rst) state <= IDLE;
    else
      case (state)
        IDLE: state <= BUSY;
        BUSY: if (ready) state <= DONE;
        DONE: state <= IDLE;
      endcase
  end
endmodule

module chip (input wire clk, rst_n, slow_clk, ready, output wire uart_tx);
  wire is_ready;
  SB_LUT4 #(.LUT_INIT(16'haaaa)) buffer (.I0(ready), .I1(1'b0), .I2(1'b0), .I3(1'b0), .O(is_ready));
  worker work (.clk(clk), .rst(!rst_n), .ready(is_ready));
  counter slow (.clk(slow_clk), .rst(!rst_n));
  assign uart_tx = 1'b1;
endmodule
