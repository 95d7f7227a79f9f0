// PicoRV32 on a Wishbone bus with memory, a tracefab core, and a serial port that writes to trace/stream.
`timescale 1ns / 1ps

module testbench;
  localparam integer MEMORY_BYTES = 32'h8000;
  localparam integer MOST_CYCLES = 1_000_000;

  reg clk = 1'b0;
  always #10 clk = ~clk;

  // The edge number that the core gives an event: 0 at the first edge after reset.
  integer cycle = -10;
  wire rst = cycle < 0;
  always @(posedge clk) cycle <= cycle + 1;

  wire trap, cyc, stb, we, trace_ack;
  wire [3:0] sel;
  wire [31:0] adr, dat_w, trace_dat_r;
  reg [31:0] memory_dat_r;
  reg other_ack = 1'b0;
  wire at_memory = adr[31:28] == 4'h0, at_trace = adr[31:28] == 4'h1, at_serial = adr[31:28] == 4'h2;
  wire ack = trace_ack || other_ack;

  picorv32_wb #(.REGS_INIT_ZERO(1), .BARREL_SHIFTER(1), .STACKADDR(MEMORY_BYTES)) cpu (
    .wb_clk_i(clk), .wb_rst_i(rst), .trap(trap),
    .wbm_cyc_o(cyc), .wbm_stb_o(stb), .wbm_we_o(we), .wbm_sel_o(sel), .wbm_adr_o(adr), .wbm_dat_o(dat_w),
    .wbm_dat_i(at_trace ? trace_dat_r : memory_dat_r), .wbm_ack_i(ack),
    .pcpi_wr(1'b0), .pcpi_rd(32'd0), .pcpi_wait(1'b0), .pcpi_ready(1'b0), .irq(32'd0)
  );

  sort_trace trace (
    .clk(clk), .rst(rst),
    .store_valid(cyc && stb && we), .store_ready(ack), .store_addr(adr), .store_data(dat_w),
    .wb_cyc(cyc), .wb_stb(stb && at_trace), .wb_we(we), .wb_adr(adr[11:0]), .wb_dat_w(dat_w),
    .wb_dat_r(trace_dat_r), .wb_ack(trace_ack)
  );

  reg [7:0] memory[0:MEMORY_BYTES-1];
  integer lane, serial, log;
  initial begin
    for (lane = 0; lane < MEMORY_BYTES; lane = lane + 1) memory[lane] = 8'd0;
    $readmemh("firmware.hex", memory);
    serial = $fopen("trace/stream", "wb");
    log = $fopen("stores.log", "w");
  end

  wire starts = !rst && cyc && stb && !at_trace && !other_ack;
  always @(posedge clk) begin
    other_ack <= starts;
    if (starts && at_serial) $fwrite(serial, "%c", dat_w[7:0]);
    if (starts && at_memory)
      for (lane = 0; lane < 4; lane = lane + 1) begin
        memory_dat_r[8*lane+:8] <= memory[adr+lane];
        if (we && sel[lane]) memory[adr+lane] <= dat_w[8*lane+:8];
      end
    // The testbench's own record, so that the trace can be checked.
    if (!rst && cyc && stb && we && ack) $fdisplay(log, "%0d %0d", cycle, adr);
    if (!rst && trap || cycle == MOST_CYCLES) $finish;
  end
endmodule
