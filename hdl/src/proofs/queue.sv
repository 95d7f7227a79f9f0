// Admission and the queue, between any events and any reader that keeps to the queue's interface.
module proof #(parameter CLOCKS = 1, DEPTH = 4, AHEAD = 0) (
  input fired, tick, resume, wants_fetch, wants_row,
  input [1:0] word
);
  localparam BITS = $clog2(DEPTH) + 1;
  wire rst, clk, far_clk, reader_reset, writer_reset, is_running;
  wire push, dropping, resuming, full, available, fetch, control, next_row, data;
  lane_clocks #(CLOCKS) clocks (.*);
  dut dut (.*);

  wire put = far_clk && push && !writer_reset, get = clk && fetch && available;
  wire [BITS-1:0] unread;
  wire [1:0] watched;
  wire is_due;
  ledger #(2, BITS) rows (.reset(!is_running), .put, .word, .get, .held(unread), .is_due, .watched);

  // Reading ahead, the rows whose control word has been fetched wait for `next_row`, the oldest lowest.
  reg [DEPTH-1:0] waiting = 0, watched_waits = 0;
  reg shows_control = 0, has_begun = 0, shows_data = 0;
  assign fetch = wants_fetch && (AHEAD || available);
  assign next_row = wants_row && waiting[0];
  wire [DEPTH-1:0] staying = waiting >> next_row, arriving = AHEAD && get ? {staying, 1'b1} & ~staying : 0;
  always @($global_clock) if (!is_running) {waiting, watched_waits, shows_control, has_begun, shows_data} <= 0;
  else if (clk) begin
    waiting <= staying | arriving;
    watched_waits <= watched_waits >> next_row | (is_due ? arriving : 0);
    if (fetch) shows_control <= get && is_due;
    if (next_row) has_begun <= watched_waits[0];
    shows_data <= has_begun;
  end

  reg has_put = 0;
  always @($global_clock) has_put <= is_running && (has_put || put);
  wire is_late;
  patience #(4) prompt (.clk, .waiting(is_running && unread != 0 && !available), .expired(is_late));
  always @* if (is_running) begin
    control_in_order: assert (!shows_control || control == watched[0]);
    data_in_order: assert (!(AHEAD ? shows_data : shows_control) || data == watched[1]);
    is_delivered: assert (!is_late);
    starts_with_room: assert (writer_reset || has_put || !full);
  end

  // Why it works across two clocks: each copy of a pointer trails the one before it, and all lie within one lap.
  // These assertions are proved like the others, and spare the solver from having to find them.
  (* hierconn *) wire [BITS-1:0] \dut.u_far_queue.write_pointer , \dut.u_far_queue.write_gray , \dut.u_far_queue.level ,
    \dut.u_far_queue.write_gray_seen_meta , \dut.u_far_queue.write_gray_seen , \dut.u_far_queue.read_pointer ,
    \dut.u_far_queue.read_gray , \dut.u_far_queue.row_pointer , \dut.u_far_queue.freed_gray ,
    \dut.u_far_queue.freed_gray_seen_meta , \dut.u_far_queue.freed_gray_seen , \dut.u_far_queue.freed ;
  (* hierconn *) wire \dut.u_far_crossing.is_ready ;

  function automatic [BITS-1:0] lead(input [BITS-1:0] gray);
    for (int at = 0; at < BITS; at++) lead[at] = ^(gray >> at);
    lead = lead - \dut.u_far_queue.freed ;
  endfunction

  if (CLOCKS == 2) begin : pointers
    wire [BITS-1:0] row_gray = AHEAD ? \dut.u_far_queue.freed_gray : \dut.u_far_queue.read_gray ;
    reg [BITS-1:0] old_write_gray, old_row_gray;
    always @($global_clock) {old_write_gray, old_row_gray} <= {\dut.u_far_queue.write_gray , row_gray};
    wire [BITS-1:0] write = lead(\dut.u_far_queue.write_gray ), old_write = lead(old_write_gray),
      write_meta = lead(\dut.u_far_queue.write_gray_seen_meta ), write_seen = lead(\dut.u_far_queue.write_gray_seen ),
      read = lead(\dut.u_far_queue.read_gray ), row = lead(row_gray), old_row = lead(old_row_gray),
      row_meta = lead(\dut.u_far_queue.freed_gray_seen_meta ), row_seen = lead(\dut.u_far_queue.freed_gray_seen );
    always @* if (is_running && !writer_reset) begin
      gray_is_binary: assert (write == BITS'(\dut.u_far_queue.write_pointer - \dut.u_far_queue.freed )
        && read == BITS'(\dut.u_far_queue.read_pointer - \dut.u_far_queue.freed )
        && (!AHEAD || row == BITS'(\dut.u_far_queue.row_pointer - \dut.u_far_queue.freed )));
      one_step_at_a_time: assert (BITS'(write - old_write) <= 1 && BITS'(row - old_row) <= 1);
      writer_trails: assert (row_seen <= row_meta && row_meta <= old_row && old_row <= row && row + AHEAD <= read);
      reader_trails: assert (!\dut.u_far_crossing.is_ready
        || (read <= write_seen && write_seen <= write_meta && write_meta <= old_write));
      within_one_lap: assert (read <= old_write && old_write <= write && write <= DEPTH);
      rows_add_up: assert (unread == write - read && (!AHEAD || waiting == (1 << read - row - 1) - 1));
    end
  end
endmodule
