// Both directions of an 8N1 line, behind a pseudo-terminal whose name it prints. Times are in the caller's unit.
#include <fcntl.h>
#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

struct Uart {
  const long bit_time;
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
  long sent_at = 0, heard_at = -1;
  unsigned sending = 0x3FF, heard = 0;
  int heard_bits = 0;

  explicit Uart(long bit_time) : bit_time(bit_time) {
    termios raw;
    if (terminal < 0 || grantpt(terminal) || unlockpt(terminal) || tcgetattr(terminal, &raw)) {
      perror("cannot make a pseudo-terminal");
      exit(1);
    }
    cfmakeraw(&raw);
    tcsetattr(terminal, TCSANOW, &raw);
    puts(ptsname(terminal));
    fflush(stdout);
  }

  void wait_for_host() {
    pollfd end{terminal, POLLIN, 0};
    poll(&end, 1, -1);
  }

  bool level_to_send(long now) {
    if (now - sent_at >= 10 * bit_time) {
      unsigned char byte;
      sending = read(terminal, &byte, 1) == 1 ? 0x200 | byte << 1 : 0x3FF;
      sent_at = now;
    }
    return sending >> (now - sent_at) / bit_time & 1;
  }

  void hear(long now, bool level) {
    if (heard_at < 0 && !level) heard_at = now, heard = 0, heard_bits = 0;
    if (heard_at < 0 || now - heard_at < heard_bits * bit_time + bit_time / 2) return;
    heard |= level << heard_bits;
    if (++heard_bits < 10) return;
    heard_at = -1;
    // As on a real cable, what nobody takes is lost.
    const unsigned char byte = heard >> 1;
    [[maybe_unused]] const auto written = write(terminal, &byte, 1);
  }
};
