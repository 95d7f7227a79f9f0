// Stands in for a board: runs the SoC, with its serial port behind a pseudo-terminal whose name it prints.
#include "Vsoc.h"
#include "uart.h"

constexpr long CYCLES_PER_BIT = 4;

int main() {
  Uart uart{CYCLES_PER_BIT};
  Vsoc soc;
  soc.serial_rx = 1;
  // The clock starts when a host has spoken, so that it misses none of the first words.
  uart.wait_for_host();
  for (long cycle = 0;; cycle++) {
    soc.clk = 0;
    soc.eval();
    soc.clk = 1;
    soc.eval();
    if (cycle < 16) continue;
    uart.hear(cycle, soc.serial_tx);
    soc.serial_rx = uart.level_to_send(cycle);
  }
}
