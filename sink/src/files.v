  // ---- From packets to files
  //
  // Trace Compass takes any empty packet but a file's first for the end. So one that only shows time passing is left
  // out, and one that reports a loss takes over the last event of the packet before it, which is when the loss began.

  task store_packet(input integer stream);
    reg is_loss, can_move;
    reg [63:0] number;
    begin
      if (!is_covered[stream]) first_cycle[stream] = field(BEGIN);
      is_covered[stream] = 1'b1;
      last_cycle[stream] = field(END);
      is_loss = field(DISCARDED) != discarded[stream];
      discarded[stream] = field(DISCARDED);
      number = field(SEQUENCE);
      can_move = !COMPRESSED && file_bytes[stream] < 64'h7000_0000;  // as far as $fseek reaches
      if (size(CONTENT_SIZE) > 8 * FIELDS_BYTES || file_bytes[stream] == 0 || is_loss && !can_move)
        append(stream, number, is_loss);
      else if (is_loss) store_loss(stream, number);
      else left_out[stream] = left_out[stream] + 64'd1;
      if (stream == 0) begin
        empty_unfinished;
        add_to_unfinished(number - left_out[0] + 64'd2, last_cycle[0] + 64'd1);
      end
    end
  endtask

  task store_loss(input integer stream, input [63:0] number);
    integer start, content, index;
    begin
      start = last_start[stream];
      read_packet(stream, start);
      content = size(CONTENT_SIZE);
      find_last_event;
      for (index = event_start; index < content; index = index + 1)
        moved[index-event_start] = packet[index/8][place(index)];
      if (previous_end > 8 * FIELDS_BYTES || start == 0) begin
        set_size(CONTENT_SIZE, previous_end);
        end_at_event(stream, start);
      end else begin
        // The packet had only this event, so the loss takes its place and the one before it ends later.
        left_out[stream] = left_out[stream] + 64'd1;
        if (ends_loss[stream] == 2'b00) begin
          read_packet(stream, earlier_start[stream]);
          end_at_event(stream, earlier_start[stream]);
        end
        seek(stream, start);
        file_bytes[stream] = {32'd0, start};
        last_start[stream] = earlier_start[stream];
        ends_loss[stream] = ends_loss[stream] >> 1;
      end
      for (index = 0; index < content - event_start; index = index + 1)
        packet[FIELDS_BYTES+index/8][place(index)] = moved[index];
      set_size(CONTENT_SIZE, 8 * FIELDS_BYTES + content - event_start);
      set(BEGIN, event_time);
      set(END, last_cycle[stream]);
      set(DISCARDED, discarded[stream]);
      append(stream, number, 1'b1);
    end
  endtask

  task end_at_event(input integer stream, input integer start);
    begin
      set(END, event_time);
      seek(stream, start);
      file_bytes[stream] = {32'd0, start};
      write_last(stream);
    end
  endtask

  // `number` is the core's sequence number.
  task append(input integer stream, input [63:0] number, input is_loss);
    begin
      set(SEQUENCE, number - left_out[stream]);
      earlier_start[stream] = last_start[stream];
      last_start[stream] = file_bytes[stream][31:0];
      ends_loss[stream] = {ends_loss[stream][0], is_loss};
      write_last(stream);
    end
  endtask

  // Makes the packet in hand the last of its file.
  task write_last(input integer stream);
    begin
      seal;
      write_packet(files[stream]);
      file_bytes[stream] = file_bytes[stream] + {32'd0, length};
    end
  endtask

  task read_packet(input integer stream, input integer start);
    integer file, value, index;
    begin
      file = files[stream];
      seek(stream, start);
      for (index = 0; index < FIELDS_BYTES || 8 * index < size(PACKET_SIZE); index = index + 1) begin
        value = $fgetc(file);
        packet[index] = value[7:0];
      end
    end
  endtask

  task seek(input integer stream, input integer start);
    integer file;
    begin
      file = files[stream];
      if ($fseek(file, start, 0) == -1) $fatal(1, "cannot go back in a stream of %0s", FOLDER);
    end
  endtask

  task write_packet(input integer file);
    integer index;
    begin
      for (index = 0; index < length; index = index + 1) $fwrite(file, "%c", packet[index]);
      $fflush(file);
    end
  endtask

  // Ends the packet in hand right after its events, with a new CRC.
  task seal;
    reg [31:0] crc;
    integer index;
    begin
      length = (size(CONTENT_SIZE) + 7) / 8;
      for (index = size(CONTENT_SIZE); index < 8 * length; index = index + 1) packet[index/8][place(index)] = 1'b0;
      set_size(PACKET_SIZE, 8 * (length + CRC_BYTES));
      crc = ~32'd0;
      for (index = 0; index < length; index = index + 1) crc = (crc >> 8) ^ crc_steps[crc[7:0]^packet[index]];
      for (index = 0; index < CRC_BYTES; index = index + 1) packet[length+index] = ~crc[8*index+:8];
      length = length + CRC_BYTES;
    end
  endtask

  task empty_unfinished;
    begin
      $fclose(unfinished);
      unfinished = $fopen({FOLDER, "/unfinished"}, "wb");
    end
  endtask

  // Adds an empty packet, which readers take to continue stream 0.
  task add_to_unfinished(input [63:0] number, input [63:0] cycle);
    integer index;
    begin
      for (index = 0; index < FIELDS_BYTES; index = index + 1) packet[index] = EMPTY[8*index+:8];
      set(SEQUENCE, number);
      set(BEGIN, cycle);
      set(END, cycle);
      set(DISCARDED, discarded[0]);
      seal;
      write_packet(unfinished);
      length = 0;
    end
  endtask

  task write_metadata;
    integer file;
    begin
      file = $fopen({FOLDER, "/metadata"}, "wb");
      if (file == 0) $fatal(1, "cannot write to the folder %0s; create it first", FOLDER);
      @METADATA@
      $fclose(file);
    end
  endtask
