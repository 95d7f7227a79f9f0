# What a capture runs inside OpenOCD. One command runs at a time, so a debugger never finds a scan half done.

# Whether OpenOCD polls its targets. `poll` is the only way to ask, and logs a halted target's state unless silenced.
proc tracefab_polls {} {
  if {[llength [target names]] == 0} { return 0 }
  set level [lindex [debug_level] end]
  debug_level -3
  catch poll state
  debug_level $level
  return [string match "*polling: on*" $state]
}

# The scans so far of the capture that has the register, or nothing if none has.
proc tracefab_scans {tap instruction} {
  if {[info exists ::tracefab_owner($tap,$instruction)]} { return $::tracefab_scans($tap,$instruction) }
}

proc tracefab_claim {tap instruction owner} {
  set ::tracefab_owner($tap,$instruction) $owner
  set ::tracefab_scans($tap,$instruction) 0
}

proc tracefab_owns {tap instruction owner} {
  return [string equal [lindex [array get ::tracefab_owner $tap,$instruction] 1] $owner]
}

proc tracefab_release {tap instruction owner} {
  if {[tracefab_owns $tap $instruction $owner]} { unset ::tracefab_owner($tap,$instruction) }
}

# OpenOCD polls its targets before each command, which would put our TAP in BYPASS between the two scans.
proc tracefab_scan {tap instruction owner bits tdi} {
  if {![tracefab_owns $tap $instruction $owner]} { return taken }
  incr ::tracefab_scans($tap,$instruction)
  set polls [tracefab_polls]
  if {$polls} { poll off }
  set failed [catch { irscan $tap $instruction; drscan $tap $bits $tdi } tdo]
  if {$polls} { poll on }
  if {$failed} { error $tdo }
  return $tdo
}
