// The design on every board: a few times a second it runs one Collatz sequence at a step per clock, far faster than
// the link, and a tracefab core records every step. Define TRACE_OVER_JTAG for a core behind the device's JTAG port.
`default_nettype none

module top (
  input  wire clk,
  input  wire button,
`ifndef TRACE_OVER_JTAG
  input  wire uart_rx,
  output wire uart_tx,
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

  board_trace trace (
    .clk(clk),
    .rst(rst),
`ifndef TRACE_OVER_JTAG
    .uart_rx(uart_rx),
    .uart_tx(uart_tx),
`endif
    .start_valid(starts),
    .start_value(first),
    .step_valid(busy),
    .step_value(value),
    .button_level(button_level[1])
  );
endmodule

`default_nettype wire
