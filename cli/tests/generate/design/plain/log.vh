if (`TOP.work.state == 3 && `TOP.work.lanes[0].u.level[5] && `TOP.work.M_AXIS_TDATA_o > 400)
  $fdisplay(log, "%0d done %0d %0d %0d %0d %0d", cycle, `TOP.work.lanes[1].u.count[5:3], `TOP.work.lanes[1].u.mirrored[0:2],
    `TOP.work.lanes[0].u.level, `TOP.work.memory[5][6:1], 3'd0 + `TOP.work.slot + `TOP.work.M_AXIS_TDATA_o[`TOP.work.slot]);
if (`TOP.work.state == 1 && ready) $fdisplay(log, "%0d out_beat %0d", cycle, `TOP.work.M_AXIS_TDATA_o);
