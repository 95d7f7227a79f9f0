# Builds top.bit from the files in the current folder. Arguments: the part, then uart, jtag or ethernet.
lassign $argv part link

read_verilog {top.v board_trace.v}
read_xdc pins.xdc
read_xdc -ref board_trace board_trace.xdc
if {$link eq "ethernet"} { read_xdc [file join [file dirname [info script]] ethernet.xdc] }
synth_design -top top -part $part -verilog_define OVER_[string toupper $link]
if {$link eq "jtag"} {
  # Vivado derives no clock from BSCANE2. Up to 30 MHz, the fastest that the board's FT2232H makes.
  create_clock -name tck -period 33.0 [get_pins -hierarchical -filter {NAME =~ */u_bscane2/TCK}]
}
opt_design
place_design
route_design
report_timing_summary -file timing.txt
foreach check {-setup -hold} {
  if {[get_property SLACK [get_timing_paths $check]] < 0} { error "timing is not met: see timing.txt" }
}
write_bitstream -force top.bit
