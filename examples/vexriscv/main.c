// Sorts records, sums them up, and then traps: one record points to an odd address.
#include <stdint.h>

#define FUNCTION __attribute__((noipa))
#define LEDS (*(volatile uint32_t *)0x80000000)
enum { RECORDS = 48 };

static struct record {
  uint32_t key;
  const uint32_t *value;
} records[RECORDS];

FUNCTION uint32_t next_random(uint32_t state) {
  state ^= state << 13;
  state ^= state >> 17;
  return state ^ state << 5;
}

FUNCTION void fill(void) {
  uint32_t state = 1;
  for (int index = 0; index < RECORDS; index++) {
    state = next_random(state);
    records[index] = (struct record){state, &records[index].key};
  }
}

FUNCTION void swap(struct record *a, struct record *b) {
  struct record kept = *a;
  *a = *b;
  *b = kept;
}

FUNCTION void sort(struct record *first, struct record *last) {
  if (first >= last) return;
  struct record *split = first;
  for (struct record *each = first; each < last; each++)
    if (each->key < last->key) swap(each, split++);
  swap(split, last);
  sort(first, split - 1);
  sort(split + 1, last);
}

FUNCTION uint32_t fibonacci(uint32_t n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

FUNCTION uint32_t value_of(const struct record *record) { return *record->value; }

FUNCTION uint32_t sum(void) {
  uint32_t total = 0;
  for (int index = 0; index < RECORDS; index++) total += value_of(&records[index]);
  return total;
}

FUNCTION __attribute__((aligned(4))) void on_trap(void) {
  LEDS = 0xff;
  for (;;) {}
}

FUNCTION int main(void) {
  __asm__ volatile("csrw mtvec, %0" : : "r"(on_trap));
  fill();
  sort(records, records + RECORDS - 1);
  LEDS = fibonacci(9);
  records[40].value = (const uint32_t *)0x101;
  LEDS = sum();
  for (;;) {}
}

__attribute__((naked, section(".text.start"))) void start(void) { __asm__("li sp, 0x2000\n call main"); }
