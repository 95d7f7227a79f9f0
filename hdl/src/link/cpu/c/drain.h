
/* Moves the trace bytes that are waiting to `buffer`, and returns their number. `size` is at least $drain_bytes. */
static inline size_t $core_drain(volatile uint32_t *port, uint8_t *buffer, size_t size) {
  size_t count = 0;
  while (count + $drain_bytes <= size) {
    /* From bit 0: a zero for each unused data bit, a one, then the bytes. */
    uint32_t word = port[$drain_word], at = 0;
    while (at < 8 * $drain_bytes && !(word >> at & 1u)) at += 8;
    if (at == 8 * $drain_bytes) break;
    for (; at < 8 * $drain_bytes; at += 8) buffer[count++] = (uint8_t)(word >> (at + 1));
  }
  return count;
}
