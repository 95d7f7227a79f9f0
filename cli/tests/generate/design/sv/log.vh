if (cycle == 0 || `TOP.work.state != previous) $fdisplay(log, "%0d fsm %0d", cycle, `TOP.work.state);
previous <= `TOP.work.state;
if (`TOP.work.state == 3 && `TOP.work.request[20])
  $fdisplay(log, "%0d request 1 %0d %0d %0d %0d %0d %0d %0d", cycle, `TOP.work.request[19:8],
    $signed(`TOP.work.request[7:0]), `TOP.work.lanes[1].u.count[5:3], `TOP.work.nibbles[0], `TOP.work.nibbles[1],
    `TOP.work.history[0], `TOP.work.history[1]);
if (`TOP.link.TVALID && ready) $fdisplay(log, "%0d out_beat %0d %0d", cycle, `TOP.link.TDATA, `TOP.link.TLAST);
