// A VexRiscv with 8 KiB of memory and eight LEDs. Nothing in it knows of tracing.
module soc (
  input wire sys_clk,
  input wire rst_n,
  output reg [7:0] leds
);
  wire i_cyc, i_stb, d_cyc, d_stb, d_we;
  wire [29:0] i_adr, d_adr;
  wire [31:0] d_dat_w;
  wire [3:0] d_sel;
  reg i_ack, d_ack;
  reg [31:0] dat_r;

  VexRiscv cpu (
    .clk(sys_clk), .reset(!rst_n), .externalResetVector(32'd0),
    .timerInterrupt(1'b0), .softwareInterrupt(1'b0), .externalInterruptArray(32'd0),
    .iBusWishbone_CYC(i_cyc), .iBusWishbone_STB(i_stb), .iBusWishbone_ACK(i_ack), .iBusWishbone_ADR(i_adr),
    .iBusWishbone_DAT_MISO(dat_r), .iBusWishbone_ERR(1'b0),
    .dBusWishbone_CYC(d_cyc), .dBusWishbone_STB(d_stb), .dBusWishbone_ACK(d_ack), .dBusWishbone_ADR(d_adr),
    .dBusWishbone_DAT_MISO(dat_r), .dBusWishbone_ERR(1'b0),
    .dBusWishbone_WE(d_we), .dBusWishbone_SEL(d_sel), .dBusWishbone_DAT_MOSI(d_dat_w)
  );

  reg [31:0] memory[0:2047];
  initial $readmemh("program.hex", memory);

  // One port, on which data goes before instructions. The upper half of the addresses is the LEDs.
  wire for_data = rst_n && d_cyc && d_stb && !d_ack;
  wire [10:0] word = for_data ? d_adr[10:0] : i_adr[10:0];
  integer lane;
  always @(posedge sys_clk) begin
    d_ack <= for_data;
    i_ack <= rst_n && i_cyc && i_stb && !i_ack && !for_data;
    dat_r <= memory[word];
    for (lane = 0; lane < 4; lane = lane + 1)
      if (for_data && d_we && !d_adr[29] && d_sel[lane]) memory[word][8*lane+:8] <= d_dat_w[8*lane+:8];
    if (!rst_n) leds <= 8'd0;
    else if (for_data && d_we && d_adr[29]) leds <= d_dat_w[7:0];
  end
endmodule
