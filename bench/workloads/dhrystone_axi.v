// PicoRV32 runs Dhrystone over AXI4-Lite. The logs have each instruction and each handshake, with its cycle.
`timescale 1ns / 1ps

module testbench;
  reg clk = 1'b0;
  always #5 clk = ~clk;

  integer cycle = -10;
  wire rst = cycle < 0;
  always @(posedge clk) cycle <= cycle + 1;

  wire trap, awvalid, wvalid, bready, arvalid, rready;
  wire [31:0] awaddr, wdata, araddr;
  wire [3:0] wstrb;
  reg bvalid = 1'b0, rvalid = 1'b0;
  reg [31:0] rdata = 32'd0;
  wire writes = !rst && awvalid && wvalid && !bvalid;
  wire reads = !rst && arvalid && !rvalid;

  picorv32_axi #(
    `include "cpu_parameters.vh"  // Those of examples/picorv32
  ) cpu (
    .clk(clk), .resetn(!rst), .trap(trap),
    .mem_axi_awvalid(awvalid), .mem_axi_awready(writes), .mem_axi_awaddr(awaddr),
    .mem_axi_wvalid(wvalid), .mem_axi_wready(writes), .mem_axi_wdata(wdata), .mem_axi_wstrb(wstrb),
    .mem_axi_bvalid(bvalid), .mem_axi_bready(bready),
    .mem_axi_arvalid(arvalid), .mem_axi_arready(reads), .mem_axi_araddr(araddr),
    .mem_axi_rvalid(rvalid), .mem_axi_rready(rready), .mem_axi_rdata(rdata),
    .pcpi_wr(1'b0), .pcpi_rd(32'd0), .pcpi_wait(1'b0), .pcpi_ready(1'b0), .irq(32'd0)
  );

  // Writes beyond the memory are the console's, and go nowhere.
  localparam BYTES = 256 * 1024;
  reg [7:0] memory[0:BYTES-1];
  integer lane;
  initial begin
    for (lane = 0; lane < BYTES; lane = lane + 1) memory[lane] = 8'd0;
    $readmemh("dhrystone.hex", memory);
  end
  always @(posedge clk) begin
    bvalid <= writes || (bvalid && !bready);
    rvalid <= reads || (rvalid && !rready);
    for (lane = 0; lane < 4; lane = lane + 1) begin
      if (reads) rdata[8*lane+:8] <= memory[araddr+lane];
      if (writes && awaddr < BYTES && wstrb[lane]) memory[awaddr+lane] <= wdata[8*lane+:8];
    end
  end

  integer pc, axi, bare;
  initial begin
    pc = $fopen("dhrystone-pc.txt", "w");
    axi = $fopen("dhrystone-axi.txt", "w");
    bare = $fopen("dhrystone-axi-no-data.txt", "w");
  end
  always @(posedge clk) begin
    if (!rst && cpu.picorv32_core.launch_next_insn) $fdisplay(pc, "%0x %x", cycle, cpu.picorv32_core.next_pc);
    if (writes) $fdisplay(axi, "%0x mem_aw %x\n%0x mem_w %x %x", cycle, awaddr, cycle, wdata, wstrb);
    if (writes) $fdisplay(bare, "%0x mem_aw %x\n%0x mem_w %x", cycle, awaddr, cycle, wstrb);
    if (bvalid && bready) $fdisplay(axi, "%0x mem_b 0", cycle);
    if (bvalid && bready) $fdisplay(bare, "%0x mem_b 0", cycle);
    if (reads) $fdisplay(axi, "%0x mem_ar %x", cycle, araddr);
    if (reads) $fdisplay(bare, "%0x mem_ar %x", cycle, araddr);
    if (rvalid && rready) $fdisplay(axi, "%0x mem_r %x 0", cycle, rdata);
    if (rvalid && rready) $fdisplay(bare, "%0x mem_r 0", cycle);
    if (!rst && trap) $finish;
  end
endmodule
