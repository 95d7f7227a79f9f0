// A whole core with a stream link, under any events and any sink.
module proof #(parameter SLOTS = 4, ADDRESS_BITS = 1) (input a_valid, b_valid, m_axis_tready);
  localparam SLOT_BITS = $clog2(SLOTS);
  wire clk = 1, rst, m_axis_tvalid, m_axis_tlast, dropping;
  wire [7:0] m_axis_tdata;
  any_reset reset (.rst);
  dut dut (.*);
  stream_rules #(9) rules (.rst, .valid(m_axis_tvalid), .ready(m_axis_tready), .word({m_axis_tlast, m_axis_tdata}));

  (* hierconn *) wire \dut.sampler_reset , \dut.packer_close , \dut.closer_can_close , \dut.u_closer.closing ,
    \dut.fields_commit , \dut.fields_write , \dut.u_queue.fetched , \dut.u_queue.out_next_row ;
  (* hierconn *) wire [SLOT_BITS-1:0] \dut.u_buffer.open_slot ;
  (* hierconn *) wire [SLOT_BITS+ADDRESS_BITS-1:0] \dut.fields_address ;
  wire is_running = !rst && !\dut.sampler_reset , closing = \dut.u_closer.closing ;
  wire [SLOT_BITS-1:0] slots_ahead = (\dut.fields_address >> ADDRESS_BITS) - \dut.u_buffer.open_slot ;

  reg [3:0] fetched_ahead = 0;
  always @(posedge clk) if (is_running) fetched_ahead <= fetched_ahead + \dut.u_queue.fetched - \dut.u_queue.out_next_row ;

  always @* if (is_running) begin
    closes_when_allowed: assert (!\dut.packer_close || \dut.closer_can_close );
    commits_what_closed: assert (!\dut.fields_commit || closing);
    writes_own_slots: assert (!\dut.fields_write || slots_ahead <= closing);
    takes_fetched_rows: assert (!\dut.u_queue.out_next_row || fetched_ahead != 0);
  end
endmodule
