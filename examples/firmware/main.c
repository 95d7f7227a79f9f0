/* Sorts a few numbers and says what it is doing, then sends the trace to a serial port. */
#include "sort_trace.h"

#define NUMBERS ((volatile int32_t *)0x00004000)
#define TRACE ((volatile uint32_t *)0x10000000)
#define SERIAL (*(volatile uint32_t *)0x20000000)

enum { COUNT = 6, QUIET_POLLS = 50 };

/* The core has recorded every store since reset. From here on, it keeps only those to the numbers. */
static void watch_numbers(void) {
  sort_trace_settings settings;
  sort_trace_defaults(&settings);
  sort_trace_set(&settings, sort_trace_MASK_STORE_ADDR, 0xffffff00);
  sort_trace_set(&settings, sort_trace_VALUE_STORE_ADDR, (uintptr_t)NUMBERS);
  sort_trace_set(&settings, sort_trace_FILTER_STORE, 1);
  sort_trace_apply(TRACE, &settings);
}

static void sort(void) {
  uint16_t swaps = 0;
  sort_trace_emit_sort(TRACE, sort_trace_PHASE_BEGIN, swaps);
  for (uint8_t next = 1; next < COUNT; next++) {
    for (uint8_t at = next; at > 0 && NUMBERS[at - 1] > NUMBERS[at]; at--, swaps++) {
      int32_t larger = NUMBERS[at - 1], smaller = NUMBERS[at];
      sort_trace_emit_swap(TRACE, at, larger, smaller);
      NUMBERS[at - 1] = smaller;
      NUMBERS[at] = larger;
    }
  }
  sort_trace_emit_sort(TRACE, sort_trace_PHASE_END, swaps);
}

static void send_trace(void) {
  uint8_t bytes[48];
  sort_trace_flush(TRACE);
  for (int quiet = 0; quiet < QUIET_POLLS; quiet++) {
    size_t count = sort_trace_drain(TRACE, bytes, sizeof bytes);
    for (size_t at = 0; at < count; at++) SERIAL = bytes[at];
    if (count > 0) quiet = 0;
  }
}

__attribute__((section(".text.start"), noreturn)) void _start(void) {
  static const int32_t unsorted[COUNT] = {30, -7, 1000000, 4, -2000000000, 15};
  if (sort_trace_matches(TRACE)) {
    watch_numbers();
    for (int at = 0; at < COUNT; at++) NUMBERS[at] = unsorted[at];
    sort();
    send_trace();
  }
  __builtin_trap();
}
