/* The events that bench/decode records with LTTng-UST. */
#undef TRACEPOINT_PROVIDER
#define TRACEPOINT_PROVIDER bench
#undef TRACEPOINT_INCLUDE
#define TRACEPOINT_INCLUDE "./tracepoints.h"

#if !defined(TRACEPOINTS_H) || defined(TRACEPOINT_HEADER_MULTI_READ)
#define TRACEPOINTS_H
#include <lttng/tracepoint.h>

TRACEPOINT_ENUM(bench, state, TP_ENUM_VALUES(
	ctf_enum_value("idle", 0) ctf_enum_value("running", 1) ctf_enum_range("blocked", 2, 3)))

TRACEPOINT_EVENT(bench, request, TP_ARGS(int, id, const char *, path, unsigned long, address), TP_FIELDS(
	ctf_integer(int, id, id)
	ctf_string(path, path)
	ctf_integer_hex(unsigned long, address, address)))

TRACEPOINT_EVENT(bench, sample, TP_ARGS(double, value, float, ratio, int, state), TP_FIELDS(
	ctf_float(double, value, value)
	ctf_float(float, ratio, ratio)
	ctf_enum(bench, state, int, state, state)))

TRACEPOINT_EVENT(bench, block, TP_ARGS(const uint32_t *, words, size_t, count, const char *, tag), TP_FIELDS(
	ctf_sequence(uint32_t, words, words, size_t, count)
	ctf_sequence_text(char, tag, tag, size_t, count)))

#endif
#include <lttng/tracepoint-event.h>
