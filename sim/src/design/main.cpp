// Runs a design's testbench, and sends its samples to standard output. The design's own output goes to standard error.
// The exit status says why it ended.
#include <fcntl.h>
#include <unistd.h>

#include "Vtop.h"

enum { FINISHED = 0, FAILED = 10, NO_CLOCK = 11 };
// Steps of time after which a main clock that has not risen is taken to have stopped.
constexpr long PATIENCE = 1 << 22;

static FILE* samples;
static long steps_without_clock = 0;

extern "C" void tracefab_sample(int domain, int bytes, const svBitVecVal* sample) {
    if (domain == 0) steps_without_clock = 0;
    putc(domain, samples);
    fwrite(sample, 1, bytes, samples);
}

int main() {
#ifdef O_BINARY
    setmode(STDOUT_FILENO, O_BINARY);
#endif
    samples = fdopen(dup(STDOUT_FILENO), "wb");
    dup2(STDERR_FILENO, STDOUT_FILENO);
    setvbuf(stdout, nullptr, _IONBF, 0);
    // What led to a fatal error is the part that is most wanted.
    Verilated::addFlushCb([](void*) { fflush(samples); }, nullptr);

    VerilatedContext context;
    context.threads(1);
    context.fatalOnError(false);
    context.commandArgs(0, static_cast<const char**>(nullptr));
    Vtop top{&context, ""};
    for (top.eval(); !context.gotFinish(); top.eval()) {
        if (!top.eventsPending() || ++steps_without_clock > PATIENCE) return NO_CLOCK;
        context.time(top.nextTimeSlot());
    }
    top.final();
    return context.gotError() ? FAILED : FINISHED;
}
