// Stands in for a board: runs soc.v on two clocks, with its UART behind a pseudo-terminal whose name it prints.
#include "Vsoc.h"
#include "uart.h"

constexpr long BUS_HALF_PERIOD_PS = 5000, ENGINE_HALF_PERIOD_PS = 6734, BIT_PS = 333333, RESET_PS = 100000;

int main() {
  Uart uart{BIT_PS};
  Vsoc soc;
  soc.uart_rx = 1;
  for (long bus_edge = 0, engine_edge = 1234;;) {
    const long now = bus_edge < engine_edge ? bus_edge : engine_edge;
    soc.rst = soc.engine_rst = now < RESET_PS;
    if (now == bus_edge) {
      soc.clk ^= 1, bus_edge += BUS_HALF_PERIOD_PS;
      if (!soc.clk && !soc.rst) uart.hear(now, soc.uart_tx), soc.uart_rx = uart.level_to_send(now);
    }
    if (now == engine_edge) soc.engine_clk ^= 1, engine_edge += ENGINE_HALF_PERIOD_PS;
    soc.eval();
  }
}
