  // ---- From the call of `finish` to a whole trace
  //
  // The core holds events for up to a flush period. One that is simulated from its source is asked to cut that short,
  // and a netlist is waited for.

  // Cycles in which any clock's last event reaches its queue, and in which the totals that follow it do.
  localparam [63:0] SETTLING_CYCLES = 64'd@SETTLING@, TOTALS_CYCLES = 64'd@TOTALS@;
  // A request lasts for two edges of its clock, since the core may look before or after the sink acts.
  localparam [63:0] SLOWEST_PERIOD = 64'd@SLOWEST@, HURRIED_FLUSH = 64'd@HURRIED_FLUSH@;
  // Cycles within which a stream that holds events has a packet to send, and within which a free link starts on it.
  localparam [63:0] CLOSING_CYCLES = 64'd@CLOSING@, HURRIED_CLOSING_CYCLES = 64'd@HURRIED_CLOSING@;
  localparam integer STARTING_CYCLES = @STARTING@;
  localparam integer LONGEST_STALL = 100000;

  reg is_finishing = 1'b0, is_whole = 1'b0;
  reg [63:0] waited = 64'd0;  // since then
  integer cores = 0, sinks = 0, idle_for = 0, stalled_for = 0;
  reg is_heard = 1'b0, is_draining = 1'b0, asks_for_fast_bits = 1'b0;
  reg [2:0] requests = 3'd0;
  // For each stream: the cycles left until its next packet is due, and then the packets that others may send first.
  reg [63:0] cycles_left[0:STREAMS-1];
  integer turns_left[0:STREAMS-1];
  reg [63:0] totals_until[0:STREAMS-1];
  reg [STREAMS-1:0] has_passed_the_end = 0;

  `@CORE@_COUNT_INSTANCE(`@CORE@_SINKS)

  // Ends the simulation once every event so far has been saved.
  task finish;
    is_finishing = 1'b1;
  endtask

  task stop_finishing;
    begin
      {is_finishing, is_whole, waited, is_draining, asks_for_fast_bits, has_passed_the_end} = 0;
      {idle_for, stalled_for} = 0;
      ask_for(3'd0);
    end
  endtask

  task ask_for(input [2:0] wanted);
    integer request;
    begin
      for (request = 0; request < 3 && wanted != requests; request = request + 1)
        if (wanted[request] && !requests[request]) `@CORE@_COUNT_UP(request)
        else if (!wanted[request] && requests[request]) `@CORE@_COUNT_DOWN(request)
      requests = wanted;
    end
  endtask

  task count_cycle(input link_is_busy, input link_is_stalled);
    integer stream;
    reg [2:0] wanted;
    begin
      if (is_finishing && !is_whole) begin
        if (waited == 0) find_core;
        if (!is_draining && (waited == TOTALS_CYCLES || !is_heard)) begin
          is_draining = 1'b1;
          for (stream = 0; stream < STREAMS; stream = stream + 1) begin
            totals_until[stream] = 64'd0;
            expect_packet(stream);
          end
        end
        if (is_draining) drain(link_is_busy, link_is_stalled);
        waited = waited + 64'd1;
        wanted[`@CORE@_TOTALS] = !is_draining && waited - SETTLING_CYCLES < 2 * SLOWEST_PERIOD;
        wanted[`@CORE@_FLUSH] = is_draining && (waited - TOTALS_CYCLES - SETTLING_CYCLES) % HURRIED_FLUSH < 2;
        wanted[`@CORE@_FAST_BITS] = asks_for_fast_bits;
        ask_for(is_heard && !is_whole ? wanted : 3'd0);
      end
      if (!is_draining) cycles = rst ? 64'd0 : cycles + 64'd1;
    end
  endtask

  task find_core;
    begin
      begin : of_cores `@CORE@_GET_COUNT(`@CORE@_CORES, cores) end
      begin : of_sinks `@CORE@_GET_COUNT(`@CORE@_SINKS, sinks) end
      is_heard = cores != 0 && cores >= sinks;
      if (!is_heard)
        $display("%m: waiting about %0d cycles for the last events; a shorter `flush` helps", CLOSING_CYCLES);
    end
  endtask

  task drain(input link_is_busy, input link_is_stalled);
    integer stream;
    reg has_all;
    begin
      idle_for = link_is_busy || length != 0 ? 0 : idle_for + 1;
      stalled_for = link_is_stalled ? stalled_for + 1 : 0;
      if (stalled_for == LONGEST_STALL) $fatal(1, "m_axis_tready stays low, so the core cannot send its last events");
      has_all = 1'b1;
      for (stream = 0; stream < STREAMS; stream = stream + 1) begin
        if (cycles_left[stream] != 0) cycles_left[stream] = cycles_left[stream] - 64'd1;
        else if (idle_for >= STARTING_CYCLES) turns_left[stream] = 0;
        if (turns_left[stream] != 0 && !has_passed_the_end[stream]) has_all = 1'b0;
      end
      if (has_all && ending == UNFINISHED) complete;
      is_whole = has_all;
    end
  endtask

  // Follows the packet in hand.
  task count_packet(input integer stream);
    integer index;
    if (is_draining) begin
      for (index = 0; index < STREAMS; index = index + 1)
        if (cycles_left[index] == 0 && turns_left[index] != 0) turns_left[index] = turns_left[index] - 1;
      // Totals wait for a loss to end, so the trace goes on past the first loss that reaches its end.
      if (field(END) >= cycles && field(DISCARDED) != discarded[stream] && totals_until[stream] == 0)
        totals_until[stream] = TOTALS_CYCLES == 0 ? 64'd0 : field(END) + TOTALS_CYCLES;
      if (field(END) >= cycles && field(END) >= totals_until[stream]) has_passed_the_end[stream] = 1'b1;
      expect_packet(stream);
    end
  endtask

  task expect_packet(input integer stream);
    begin
      cycles_left[stream] = is_heard ? HURRIED_CLOSING_CYCLES : CLOSING_CYCLES;
      turns_left[stream] = STREAMS + 1;
    end
  endtask

  // Every event up to the call of `finish` has been saved.
  task complete;
    integer stream;
    begin
      if (!ARMED && knows_settings && cycles != 0)
        for (stream = 0; stream < STREAMS; stream = stream + 1) begin
          is_covered[stream] = 1'b1;
          if (last_cycle[stream] < cycles) last_cycle[stream] = cycles - 64'd1;
        end
      ending = FINISHED;
      is_stale = 1'b1;
      empty_unfinished;
    end
  endtask
