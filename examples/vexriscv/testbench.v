// Runs the generated top until the program has trapped, and saves its trace. So that the trace can be checked, it also
// writes cpu.log from its own view of the CPU, unless NETLIST is defined: a netlist no longer has those names.
// LITEX is defined for the SoC of litex_soc.py.
`timescale 1ns / 1ps

module testbench;
  reg clk = 1'b0;
  always #10 clk = ~clk;

  // The edge number that the core gives an event: 0 at the first edge after reset.
  integer cycle = -10;
  wire rst = cycle < 0;
  always @(posedge clk) cycle <= cycle + 1;

  wire [7:0] leds;
  wire [63:0] tdata;
  wire tvalid;

  cpu_trace_top top (
`ifdef LITEX
    .clk(clk),
`else
    .sys_clk(clk),
`endif
    .rst_n(!rst), .leds(leds),
    .m_axis_tdata(tdata), .m_axis_tvalid(tvalid), .m_axis_tready(1'b1), .m_axis_tlast()
  );

  cpu_trace_sink #(.FOLDER("trace")) sink (
    .clk(clk), .rst(rst), .m_axis_tdata(tdata), .m_axis_tvalid(tvalid), .m_axis_tready(1'b1)
  );

  always @(posedge clk) if (!rst && leds == 8'hff) sink.finish;

`ifndef NETLIST
`define SOC top.u_design
  integer log;
  initial log = $fopen("cpu.log", "w");
  always @(posedge clk)
    if (!rst && leds != 8'hff) begin
`ifdef LITEX
      if (`SOC.VexRiscv.writeBack_arbitration_isFiring) $fdisplay(log, "%0d retire %0d", cycle, `SOC.VexRiscv.writeBack_PC);
      if (`SOC.VexRiscv.CsrPlugin_hadException) $fdisplay(log, "%0d trap %0d", cycle, `SOC.VexRiscv.CsrPlugin_trapCause);
      if (`SOC.memory_aw_valid && `SOC.memory_aw_ready) $fdisplay(log, "%0d memory_aw %0d", cycle, `SOC.memory_aw_addr);
      if (`SOC.memory_w_valid && `SOC.memory_w_ready)
        $fdisplay(log, "%0d memory_w %0d %0d", cycle, `SOC.memory_w_data, `SOC.memory_w_strb);
      if (`SOC.memory_b_valid && `SOC.memory_b_ready) $fdisplay(log, "%0d memory_b %0d", cycle, `SOC.memory_b_resp);
`else
      if (`SOC.cpu.writeBack_arbitration_isFiring) $fdisplay(log, "%0d retire %0d", cycle, `SOC.cpu.writeBack_PC);
      if (`SOC.cpu.dataCache_1.stageB_loaderValid && !`SOC.cpu.dataCache_1.loader_valid)
        $fdisplay(log, "%0d miss %0d", cycle, `SOC.cpu.dataCache_1.stageB_mmuRsp_physicalAddress);
      if (`SOC.cpu.CsrPlugin_hadException) $fdisplay(log, "%0d trap %0d", cycle, `SOC.cpu.CsrPlugin_trapCause);
      if (`SOC.d_ack && `SOC.d_we) $fdisplay(log, "%0d data_write %0d %0d %0d", cycle, `SOC.d_adr, `SOC.d_dat_w, `SOC.d_sel);
      if (`SOC.d_ack && !`SOC.d_we) $fdisplay(log, "%0d data_read %0d %0d %0d", cycle, `SOC.d_adr, `SOC.dat_r, `SOC.d_sel);
`endif
    end
`endif
endmodule
