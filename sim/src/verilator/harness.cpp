// The C interface to one Verilated module. The caller reads and writes the ports in place, so a clock edge costs one
// plain call. The build defines PORTS, the address of each port.
#if VM_TRACE
#include "verilated_vcd_c.h"
#endif

#define EXPORT extern "C" __attribute__((visibility("default")))

struct Instance {
    VerilatedContext context;
    std::unique_ptr<Vtop> top;
#if VM_TRACE
    VerilatedVcdC waveform;
#endif
};

// Every register and memory word starts from a random value. Returns null if the waveform cannot be written.
EXPORT Instance* tracefab_new(int seed, const char* waveform_path, void** ports) {
    auto instance = std::make_unique<Instance>();
    instance->context.threads(1);
    instance->context.randReset(2);
    instance->context.randSeed(seed);
    instance->context.traceEverOn(VM_TRACE);
    instance->top = std::make_unique<Vtop>(&instance->context, "");
    Vtop& top = *instance->top;
    for (void* port : std::initializer_list<void*>{PORTS}) *ports++ = port;
#if VM_TRACE
    instance->waveform.set_time_unit("1ps");
    instance->waveform.set_time_resolution("1ps");
    top.trace(&instance->waveform, 99);
    instance->waveform.open(waveform_path);
    if (!instance->waveform.isOpen()) return nullptr;
#endif
    return instance.release();
}

EXPORT void tracefab_eval(Instance* instance) { instance->top->eval(); }

EXPORT void tracefab_dump(Instance* instance, uint64_t picoseconds) {
#if VM_TRACE
    instance->waveform.dump(picoseconds);
#endif
}

EXPORT void tracefab_delete(Instance* instance) {
    // A context that is not the thread's current one would unregister its scopes from another.
    Verilated::threadContextp(&instance->context);
    instance->top->final();
    delete instance;
}
