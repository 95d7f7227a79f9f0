// A CPU that keeps an AXI4-Lite bus busy, and a DMA engine on another clock that faults once in thousands of jobs.
// docs/tutorial.md finds out why.
/* verilator lint_off DECLFILENAME */
module soc (
  input  wire clk,
  input  wire rst,
  input  wire engine_clk,
  input  wire engine_rst,
  input  wire uart_rx,
  output wire uart_tx
);
  wire        awvalid, awready, busy;
  wire [15:0] awaddr;
  wire [31:0] wdata;
  wire [1:0]  state;

  soc_cpu cpu (.clk(clk), .rst(rst), .awvalid(awvalid), .awaddr(awaddr), .wdata(wdata), .dma_busy(busy));

  soc_dma dma (
    .clk(clk), .rst(rst), .awvalid(awvalid), .awready(awready), .awaddr(awaddr), .wdata(wdata[7:0]), .busy(busy),
    .engine_clk(engine_clk), .engine_rst(engine_rst), .state(state)
  );

  /* verilator lint_off PINMISSING */
  soc_trace trace (
    .clk(clk), .rst(rst), .engine_clk(engine_clk), .engine_rst(engine_rst), .uart_rx(uart_rx), .uart_tx(uart_tx),
    .bus_write_valid(awvalid), .bus_write_ready(awready), .bus_write_addr(awaddr), .bus_write_data(wdata),
    .dma_state(state)
  );
endmodule

// Stands in for firmware: a write in every cycle, address and data together. Most fill memory with a count; three in
// 256 start a DMA job. Now and then an interrupt handler tidies up after the last job.
module soc_cpu (
  input  wire        clk,
  input  wire        rst,
  output reg         awvalid,
  output reg  [15:0] awaddr,
  output reg  [31:0] wdata,
  input  wire        dma_busy
);
  localparam [15:0] SOURCE = 16'h4000, LENGTH = 16'h4004, START = 16'h4008;

  reg [7:0]  step;
  reg [31:0] count, noise;
  wire interrupt = noise[13:0] == 14'd0;

  always @(posedge clk) begin
    awvalid <= 1'b1;
    step    <= step + 8'd1;
    noise   <= noise * 32'd1664525 + 32'd1013904223 ^ noise >> 15;
    if      (step == 8'd0)           {awaddr, wdata} <= {SOURCE, 18'd0, count[11:0], 2'd0};
    else if (step == 8'd1)           {awaddr, wdata} <= {LENGTH, 27'd1, noise[24:20]};
    else if (step == 8'd2)           {awaddr, wdata} <= {START, 32'd1};
    else if (interrupt && !dma_busy) {awaddr, wdata} <= {LENGTH, 32'd0};
    else begin
      {awaddr, wdata} <= {2'd0, count[11:0], 2'd0, count};
      count <= count + 32'd1;
    end
    if (rst) {awvalid, step, count, noise} <= {1'b0, 8'd0, 32'd0, 32'd1};
  end
endmodule

// Registers on the bus clock, and an engine on its own.
module soc_dma (
  input  wire        clk,
  input  wire        rst,
  input  wire        awvalid,
  output wire        awready,
  input  wire [15:0] awaddr,
  input  wire [7:0]  wdata,
  output wire        busy,
  input  wire        engine_clk,
  input  wire        engine_rst,
  output reg  [1:0]  state
);
  localparam [15:0] LENGTH = 16'h4004, START = 16'h4008;
  localparam [1:0] IDLE = 2'd0, FETCH = 2'd1, COPY = 2'd2, FAULT = 2'd3;

  reg [7:0] length, left;
  reg       start_toggle, working;
  reg [2:0] start_seen;
  reg [1:0] working_seen;

  assign awready = 1'b1;
  assign busy = working_seen[1];

  always @(posedge clk) begin
    if (awvalid && awaddr == LENGTH) length <= wdata;
    if (awvalid && awaddr == START) start_toggle <= !start_toggle;
    working_seen <= {working_seen[0], working};
    if (rst) {start_toggle, working_seen} <= 3'd0;
  end

  always @(posedge engine_clk) begin
    start_seen <= {start_seen[1:0], start_toggle};
    working    <= state != IDLE;
    left       <= state == FETCH ? length : left - 8'd1;
    case (state)
      IDLE:  if (start_seen[2] != start_seen[1]) state <= FETCH;
      FETCH: state <= length == 8'd0 ? FAULT : COPY;
      COPY:  if (left == 8'd1) state <= IDLE;
      FAULT: state <= IDLE;
    endcase
    if (engine_rst) {start_seen, working, state} <= {3'd0, 1'b0, IDLE};
  end
endmodule
