// For simulators only. When a testbench ends, @CORE@_sink has the core send what it holds at once. They have no
// wire for that, so they share these counts: the sink's three requests, and how many of each module there are.
`ifndef @CORE@_FLUSH
`define @CORE@_FLUSH 0
`define @CORE@_TOTALS 1
`define @CORE@_FAST_BITS 2
`define @CORE@_CORES 3
`define @CORE@_SINKS 4
`ifdef VERILATOR
/* verilator lint_save */
/* verilator lint_off UNUSEDSIGNAL */
reg [159:0] @CORE@$counts = 160'd0;  // 32 bits for each
/* verilator lint_restore */
`define @CORE@_COUNT_UP(which) @CORE@$counts = @CORE@$counts + (160'd1 << 32 * which);
`define @CORE@_COUNT_INSTANCE(which) initial `@CORE@_COUNT_UP(which)
`define @CORE@_COUNT_DOWN(which) @CORE@$counts = @CORE@$counts - (160'd1 << 32 * which);
`define @CORE@_GET_COUNT(which, count) count = @CORE@$counts[32*which+:32];
`define @CORE@_IF_COUNTED(which, action) if (@CORE@$counts[32*which+:32] != 0) action;
`elsif __ICARUS__
// Verilog-2005 has no global variable, but the length of one of its stochastic queues serves as well.
`define @CORE@_COUNT_UP(which) begin : count$up integer status; \
  $q_initialize(32'd@QUEUE@ + which, 1, 1024, status); $q_add(32'd@QUEUE@ + which, 0, 0, status); end
`define @CORE@_COUNT_INSTANCE(which) initial `@CORE@_COUNT_UP(which)
`define @CORE@_COUNT_DOWN(which) begin : count$down \
  integer job, about, status; $q_remove(32'd@QUEUE@ + which, job, about, status); end
`define @CORE@_GET_COUNT(which, count) begin : count$get \
  integer status; $q_exam(32'd@QUEUE@ + which, 1, count, status); if (status != 0) count = 0; end
`define @CORE@_IF_COUNTED(which, action) begin : count$test \
  integer count$; `@CORE@_GET_COUNT(which, count$) if (count$ != 0) action; end
`else
`define @CORE@_COUNT_UP(which) begin end
`define @CORE@_COUNT_INSTANCE(which)
`define @CORE@_COUNT_DOWN(which) begin end
`define @CORE@_GET_COUNT(which, count) count = 0;
`define @CORE@_IF_COUNTED(which, action)
`endif
`endif
