// A whole core with a UART, under any events.
module proof (input a_valid, b_valid);
  wire clk = 1, rst, uart_tx, dropping;
  any_reset reset (.rst);
  dut dut (.*);

  (* hierconn *) wire \dut.sampler_reset , \dut.packer_close , \dut.closer_can_close , \dut.u_closer.closing ,
    \dut.packer_port_commit , \dut.u_queue.out_fetch , \dut.u_queue.out_available ,
    \dut.u_packer.scratch.collides , \dut.u_packer.running ;
  (* hierconn *) wire [2:0] \dut.u_packer.read_place ;
  wire is_running = !rst && !\dut.sampler_reset ;

  // A step that uses the scratch memory's bits names a place other than 0.
  wire recalls = \dut.u_packer.running && \dut.u_packer.read_place != 0;

  always @* if (is_running) begin
    closes_when_allowed: assert (!\dut.packer_close || \dut.closer_can_close );
    commits_what_closed: assert (!\dut.packer_port_commit || \dut.u_closer.closing );
    fetches_what_is_there: assert (!\dut.u_queue.out_fetch || \dut.u_queue.out_available );
    no_collided_bit_is_used: assert (!(recalls && \dut.u_packer.scratch.collides ));
  end
endmodule
