// PicoRV32 runs Dhrystone while a tracefab core traces its memory bus. The testbench also writes each transaction to
// bus.log by itself, so that the trace can be checked.
`timescale 1ns / 1ps

module testbench;
  localparam [31:0] CONSOLE = 32'h1000_0000;

  reg clk = 1'b0;
  always #5 clk = ~clk;

  // The edge number that the core gives an event: 0 at the first edge after reset.
  integer cycle = -10;
  wire rst = cycle < 0;
  always @(posedge clk) cycle <= cycle + 1;

  wire trap, mem_valid, mem_instr;
  wire [31:0] mem_addr, mem_wdata;
  wire [3:0] mem_wstrb;
  reg mem_ready = 1'b0;
  reg [31:0] mem_rdata = 32'd0;

  picorv32 #(
    .BARREL_SHIFTER(1),
    .ENABLE_FAST_MUL(1),
    .ENABLE_DIV(1),
    .REGS_INIT_ZERO(1),
    .PROGADDR_RESET('h10000)
  ) cpu (
    .clk(clk), .resetn(!rst), .trap(trap),
    .mem_valid(mem_valid), .mem_instr(mem_instr), .mem_ready(mem_ready),
    .mem_addr(mem_addr), .mem_wdata(mem_wdata), .mem_wstrb(mem_wstrb), .mem_rdata(mem_rdata),
    .pcpi_wr(1'b0), .pcpi_rd(32'd0), .pcpi_wait(1'b0), .pcpi_ready(1'b0), .irq(32'd0)
  );

  // Memory with one wait state, and a console.
  reg [7:0] memory[0:256*1024-1];
  integer lane;
  initial begin
    for (lane = 0; lane < 256 * 1024; lane = lane + 1) memory[lane] = 8'd0;
    $readmemh("dhrystone.hex", memory);
  end
  always @(posedge clk) begin
    mem_ready <= !rst && mem_valid && !mem_ready;
    if (!rst && mem_valid && !mem_ready) begin
      if (mem_addr == CONSOLE) $write("%c", mem_wdata[7:0]);
      else
        for (lane = 0; lane < 4; lane = lane + 1) begin
          mem_rdata[8*lane+:8] <= memory[mem_addr+lane];
          if (mem_wstrb[lane]) memory[mem_addr+lane] = mem_wdata[8*lane+:8];
        end
    end
  end

  wire is_store = |mem_wstrb;
  wire [63:0] tdata;
  wire tvalid;

  bus_trace trace (
    .clk(clk), .rst(rst),
    .fetch_valid(mem_valid && mem_instr), .fetch_ready(mem_ready),
    .fetch_addr(mem_addr), .fetch_instruction(mem_rdata),
    .load_valid(mem_valid && !mem_instr && !is_store), .load_ready(mem_ready),
    .load_addr(mem_addr), .load_data(mem_rdata),
    .store_valid(mem_valid && is_store), .store_ready(mem_ready),
    .store_addr(mem_addr), .store_data(mem_wdata), .store_lanes(mem_wstrb),
    .m_axis_tdata(tdata), .m_axis_tvalid(tvalid), .m_axis_tready(1'b1), .m_axis_tlast()
  );

  bus_trace_sink #(.FOLDER("trace")) sink (
    .clk(clk), .rst(rst), .m_axis_tdata(tdata), .m_axis_tvalid(tvalid), .m_axis_tready(1'b1)
  );

  integer log;
  initial log = $fopen("bus.log", "w");
  always @(posedge clk) begin
    if (!rst && mem_valid && mem_ready) begin
      if (is_store) $fdisplay(log, "%0d store %0d %0d %0d", cycle, mem_addr, mem_wdata, mem_wstrb);
      else if (mem_instr) $fdisplay(log, "%0d fetch %0d %0d", cycle, mem_addr, mem_rdata);
      else $fdisplay(log, "%0d load %0d %0d", cycle, mem_addr, mem_rdata);
    end
    if (!rst && trap) sink.finish;
  end
endmodule
