  // ---- The fields and events of the packet in hand

  function [63:0] field(input [31:0] which);
    integer index;
    begin
      field = 64'd0;
      for (index = 0; index < which[15:0]; index = index + 1) field[8*index+:8] = packet[{16'd0, which[31:16]}+index];
    end
  endfunction

  task set(input [31:0] which, input [63:0] value);
    integer index;
    for (index = 0; index < which[15:0]; index = index + 1) packet[{16'd0, which[31:16]}+index] = value[8*index+:8];
  endtask

  function integer size(input [31:0] which);
    reg [63:0] bits;
    begin
      bits = field(which);
      size = bits[31:0];
    end
  endfunction

  task set_size(input [31:0] which, input [31:0] bits);
    set(which, {32'd0, bits});
  endtask

  // Where a bit of the packet lies in its byte.
  function [2:0] place(input integer index);
    place = BIG_ENDIAN ? ~index[2:0] : index[2:0];
  endfunction

  task find_last_event;
    begin
      at = 8 * FIELDS_BYTES;
      {event_start, previous_end, event_time} = {at, at, field(BEGIN)};
      while (at + (BYTE_ALIGNED ? -at & 7 : 0) < size(CONTENT_SIZE)) begin
        previous_end = at;
        if (BYTE_ALIGNED) align;
        event_start = at;
        pass_event;
      end
    end
  endtask

  task pass_event;
    reg [63:0] id, elements;
    begin
      @PASS_HEADER@
      case (id)
        @PASS_FIELDS@
        default: $fatal(1, "the link carries an event that @CORE@ does not have");
      endcase
    end
  endtask

  task take(input integer bits, output [63:0] value);
    integer index;
    begin
      value = 64'd0;
      for (index = 0; index < bits; index = index + 1)
        value[BIG_ENDIAN ? bits-1-index : index] = packet[(at+index)/8][place(at+index)];
      at = at + bits;
    end
  endtask

  // A timestamp is the low bits of the time.
  task advance_time(input integer bits);
    reg [63:0] low;
    begin
      take(bits, low);
      event_time = event_time + ((low - event_time) & ~(~64'd0 << bits));
    end
  endtask

  task pass_string;
    begin
      while (packet[at/8] != 8'd0) at = at + 8;
      at = at + 8;
    end
  endtask

  task align;
    at = at + (-at & 7);
  endtask
