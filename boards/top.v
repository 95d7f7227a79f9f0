// The design on every board: a few times a second it runs one Collatz sequence at a step per clock, far faster than
// the link, and a tracefab core records every step. Define one of OVER_UART, OVER_JTAG and OVER_ETHERNET for its link.
`default_nettype none

module top (
  input  wire clk,
  input  wire button,
`ifdef OVER_UART
  input  wire uart_rx,
  output wire uart_tx,
`endif
`ifdef OVER_ETHERNET
  input  wire eth_tx_clk, eth_rx_clk, eth_rx_dv, eth_rx_er,
  input  wire [3:0] eth_rxd,
  output wire eth_ref_clk, eth_rst_n, eth_tx_en,
  output wire [3:0] eth_txd,
`endif
`ifdef ULX3S
  output wire wifi_gpio0,
`endif
  output wire led
);
  // An iCE40's block RAM needs a few microseconds after configuration.
  reg [8:0] boot = 9'd0;
  wire rst = !boot[8];
  always @(posedge clk) if (rst) boot <= boot + 9'd1;

  (* ASYNC_REG = "TRUE" *) reg [1:0] button_level;
  always @(posedge clk) button_level <= {button_level[0], button};

  reg [21:0] timer;
  reg [7:0] first;
  reg [15:0] value;
  reg starts, busy;
  always @(posedge clk) begin
    timer <= timer + 22'd1;
    starts <= timer == 22'd0;
    if (starts) begin
      first <= first + 8'd1;
      value <= {8'd0, first};
      busy <= 1'b1;
    end else if (busy) begin
      value <= value[0] ? value + {value[14:0], 1'b1} : value >> 1;
      busy <= value > 16'd1;
    end
    if (rst) {timer, first, starts, busy} <= {22'd0, 8'd27, 2'b00};
  end
  assign led = first[2];

`ifdef OVER_ETHERNET
  // The PHY gets 25 MHz, a quarter of the clock, and is held in reset for its first 20 ms.
  reg [1:0] quarter = 2'd0;
  reg phy_runs = 1'b0;
  always @(posedge clk) {quarter, phy_runs} <= {quarter + 2'd1, !rst && (phy_runs || timer[21])};
  assign {eth_ref_clk, eth_rst_n} = {quarter[1], phy_runs};
`endif
`ifdef ULX3S
  // Otherwise the ESP32 on some boards loads another bitstream after a few seconds.
  assign wifi_gpio0 = 1'b1;
`endif

  board_trace trace (
    .clk(clk),
    .rst(rst),
`ifdef OVER_UART
    .uart_rx(uart_rx),
    .uart_tx(uart_tx),
`endif
`ifdef OVER_ETHERNET
    .eth_tx_clk(eth_tx_clk),
    .eth_rx_clk(eth_rx_clk),
    .eth_rx_dv(eth_rx_dv),
    .eth_rx_er(eth_rx_er),
    .eth_rxd(eth_rxd),
    .eth_tx_en(eth_tx_en),
    .eth_txd(eth_txd),
`endif
    .start_valid(starts),
    .start_value(first),
    .step_valid(busy),
    .step_value(value),
    .button_level(button_level[1])
  );
endmodule

`default_nettype wire
