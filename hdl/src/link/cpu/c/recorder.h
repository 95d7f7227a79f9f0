
/* The flight recorder waits for a trigger, has seen one, or has sent the window around it. */
static inline bool $core_is_armed(volatile uint32_t *port) { return port[$status_word] & 1u; }
static inline bool $core_is_triggered(volatile uint32_t *port) { return port[$status_word] & 2u; }
static inline bool $core_is_done(volatile uint32_t *port) { return port[$status_word] & 4u; }
