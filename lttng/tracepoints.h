/* Our tracepoints. LTTng reads this file several times. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER evtap

#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "lttng/tracepoints.h"

#if !defined(EVTAP_TRACEPOINTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define EVTAP_TRACEPOINTS_H

#include <lttng/tracepoint.h>

#include "analyzer/observer.h"
#include "live/lttng_wire.h"

/* clang-format off */
#define ARGUMENTS LTTNG_UST_TP_ARGS(uint32_t, pid, const struct lttng_record *, record, \
				    const char *, name, const char *, category)
/* For an empty string, babeltrace 2.0 shows that of an earlier event. */
#define TEXT(field) lttng_ust_field_string(field, *(field) ? (field) : "-")
#define PID lttng_ust_field_integer(uint32_t, pid, pid)
#define SPAN                                                        \
	TEXT(name) TEXT(category)                                   \
	lttng_ust_field_integer(int64_t, subscript, record->number) \
	lttng_ust_field_integer(uint32_t, thread, record->thread)   \
	lttng_ust_field_integer(uint8_t, native, record->native)
#define START lttng_ust_field_integer(uint64_t, start_ns, record->start_ns)
#define DURATION lttng_ust_field_integer(uint64_t, duration_ns, record->end_ns - record->start_ns)

LTTNG_UST_TRACEPOINT_ENUM(evtap, ending, LTTNG_UST_TP_ENUM_VALUES(
	lttng_ust_field_enum_value("stopped", SPAN_END_STOPPED)
	lttng_ust_field_enum_value("abandoned", SPAN_END_ABANDONED)
	lttng_ust_field_enum_value("open", SPAN_END_STILL_OPEN)))

LTTNG_UST_TRACEPOINT_EVENT(evtap, span_begin, ARGUMENTS, LTTNG_UST_TP_FIELDS(PID SPAN START))
LTTNG_UST_TRACEPOINT_EVENT(evtap, span_end, ARGUMENTS, LTTNG_UST_TP_FIELDS(PID SPAN START DURATION
	lttng_ust_field_enum(evtap, ending, uint8_t, ending, record->ending)))
LTTNG_UST_TRACEPOINT_EVENT(evtap, gc_pause, ARGUMENTS, LTTNG_UST_TP_FIELDS(PID START DURATION))
LTTNG_UST_TRACEPOINT_EVENT(evtap, mark, ARGUMENTS, LTTNG_UST_TP_FIELDS(PID
	TEXT(name)
	lttng_ust_field_integer(uint64_t, time_ns, record->start_ns)))
LTTNG_UST_TRACEPOINT_EVENT(evtap, lost, ARGUMENTS, LTTNG_UST_TP_FIELDS(PID
	lttng_ust_field_integer(uint64_t, count, record->number)))
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
