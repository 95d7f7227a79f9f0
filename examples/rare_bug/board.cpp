// Stands in for a board: runs soc.v on two clocks, with its UART behind a pseudo-terminal whose name it prints.
#include <fcntl.h>
#include <termios.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "Vsoc.h"

constexpr long BUS_HALF_PERIOD_PS = 5000, ENGINE_HALF_PERIOD_PS = 6734, BIT_PS = 333333, RESET_PS = 100000;

// Both directions of an 8N1 line.
struct Uart {
  int terminal;
  long sent_at = 0, heard_at = -1;
  unsigned sending = 0x3FF, heard = 0;
  int heard_bits = 0;

  bool level_to_send(long now) {
    if (now - sent_at >= 10 * BIT_PS) {
      unsigned char byte;
      sending = read(terminal, &byte, 1) == 1 ? 0x200 | byte << 1 : 0x3FF;
      sent_at = now;
    }
    return sending >> (now - sent_at) / BIT_PS & 1;
  }

  void hear(long now, bool level) {
    if (heard_at < 0 && !level) heard_at = now, heard = 0, heard_bits = 0;
    if (heard_at < 0 || now - heard_at < heard_bits * BIT_PS + BIT_PS / 2) return;
    heard |= level << heard_bits;
    if (++heard_bits < 10) return;
    heard_at = -1;
    // As on a real cable, what nobody takes is lost.
    const unsigned char byte = heard >> 1;
    [[maybe_unused]] const auto written = write(terminal, &byte, 1);
  }
};

int main() {
  Uart uart{posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK)};
  termios raw;
  if (uart.terminal < 0 || grantpt(uart.terminal) || unlockpt(uart.terminal) || tcgetattr(uart.terminal, &raw)) {
    perror("cannot make a pseudo-terminal");
    return 1;
  }
  cfmakeraw(&raw);
  tcsetattr(uart.terminal, TCSANOW, &raw);
  puts(ptsname(uart.terminal));
  fflush(stdout);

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
