`include "step.svh"

interface stream_if #(parameter int WIDTH = 8) (input logic clk);
  logic TVALID, TREADY, TLAST;
  logic [WIDTH-1:0] TDATA;
  modport source(input clk, TREADY, output TVALID, TDATA, TLAST);
endinterface

module counter #(parameter int STEP = 1) (input logic clk, rst_n);
  logic [9:2] count;
  always_ff @(posedge clk or negedge rst_n)
    if (!rst_n) count <= '0;
    else count <= count + 8'(STEP);
endmodule

module worker import bus_pkg::*; #(parameter int LANES = 1) (input logic clk, rst_n, stream_if.source out);
  state_e state;
  request_t request;
  logic [1:0][3:0] nibbles;
  logic [5:0] history[2];

  for (genvar lane = 0; lane < LANES; lane++) begin : lanes
    counter #(.STEP(`STEP + lane)) u (.clk, .rst_n);
  end

  always_ff @(posedge clk)
    if (!rst_n) begin
      state <= IDLE;
      request <= '0;
      nibbles <= '0;
      history <= '{default: '0};
      out.TDATA <= '0;
    end else begin
      case (state)
        IDLE: state <= BUSY;
        BUSY: if (out.TREADY) state <= DONE;
        default: state <= IDLE;
      endcase
      request <= '{kind: kind_e'(request.addr[2]), addr: request.addr + 12'd37, delta: request.delta - 8'sd5};
      nibbles <= {nibbles[0], request.addr[3:0]};
      history <= '{request.addr[5:0], history[0]};
      out.TDATA <= out.TDATA + 1'b1;
    end
  assign out.TVALID = state == BUSY;
  assign out.TLAST = request.kind == WRITE;
endmodule

module chip #(parameter int LANES = 1) (input logic clk, rst_n, slow_clk, ready, output logic uart_tx);
  stream_if #(.WIDTH(`DATA_BITS)) link (clk);
  worker #(.LANES(LANES)) work (.clk, .rst_n, .out(link));
  counter slow (.clk(slow_clk), .rst_n);
  // A vendor's cell, as a buffer.
  logic is_ready;
  SB_LUT4 #(.LUT_INIT(16'haaaa)) buffer (.I0(ready), .I1(1'b0), .I2(1'b0), .I3(1'b0), .O(is_ready));
  assign link.TREADY = is_ready;
  assign uart_tx = link.TLAST;
endmodule
