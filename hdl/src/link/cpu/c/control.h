
static inline void $core_command(volatile uint32_t *port, uint32_t address, uint8_t data) {
  port[$command_word] = address << 8 | data;
}

/* A value for every setting. Start with $core_defaults, change some, then call $core_apply. */
typedef struct {
  uint8_t bytes[$setting_bytes];
} $core_settings;

static inline void $core_defaults($core_settings *settings) {
  static const uint8_t after_reset[] = {$after_reset};
  $core_copy(settings->bytes, after_reset, sizeof after_reset);
}

/* Sets a setting of any width from `count` words, the lowest first. */
static inline void $core_set_words($core_settings *settings, uint32_t setting, const uint32_t *words, size_t count) {
  for (uint32_t from = 0, to = setting >> $width_bits; from < setting % (1u << $width_bits); from++, to++) {
    uint32_t bit = from / 32 < count ? words[from / 32] >> from % 32 & 1u : 0u;
    settings->bytes[to / 8] = (uint8_t)((settings->bytes[to / 8] & ~(1u << to % 8)) | bit << to % 8);
  }
}

static inline void $core_set($core_settings *settings, uint32_t setting, uint64_t value) {
  const uint32_t words[] = {(uint32_t)value, (uint32_t)(value >> 32)};
  $core_set_words(settings, setting, words, 2);
}

/* Masks and values are written before what uses them, and `running` last. */
static inline void $core_apply(volatile uint32_t *port, const $core_settings *settings) {
  for (uint32_t at = $setting_bytes; at-- > 0;) $core_command(port, $first_setting + at, settings->bytes[at]);
}
