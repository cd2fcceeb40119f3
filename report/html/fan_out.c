#include "report/html/fan_out.h"

#define CALL(set, function, ...)                                                                   \
	do {                                                                                       \
		const struct observers *observers = context;                                       \
		for (unsigned rest = observers->set; rest; rest &= rest - 1) {                     \
			const struct observer *one = &observers->all[__builtin_ctz(rest)];         \
			one->function(one->context, now_ns, __VA_ARGS__);                          \
		}                                                                                  \
	} while (0)

#define CALL_ALL(function, ...) CALL(function, function, __VA_ARGS__)

static void event(void *context, uint64_t now_ns, const struct event *next)
{
	CALL(event[min_u64(next->type, OBSERVED_TYPES - 1)], event, next);
}

static void span_ended(void *context, uint64_t now_ns, const struct span_view *span,
		       enum span_end end)
{
	CALL_ALL(span_ended, span, end);
}

static void thread_changing(void *context, uint64_t now_ns, const struct thread_view *thread,
			    enum thread_state next)
{
	CALL_ALL(thread_changing, thread, next);
}

static void thread_labelled(void *context, uint64_t now_ns, uint32_t id, bool native,
			    struct strview label)
{
	CALL_ALL(thread_labelled, id, native, label);
}

static void pause_changed(void *context, uint64_t now_ns, const struct pause_view *pause)
{
	CALL_ALL(pause_changed, pause);
}

static void pause_completed(void *context, uint64_t now_ns, const struct pause_view *pause)
{
	CALL_ALL(pause_completed, pause);
}

static void gc_phase_ended(void *context, uint64_t now_ns, uint16_t cap, enum gc_phase phase,
			   uint64_t start_ns)
{
	CALL_ALL(gc_phase_ended, cap, phase, start_ns);
}

static void sparks_counted(void *context, uint64_t now_ns, const struct spark_view *sparks)
{
	CALL_ALL(sparks_counted, sparks);
}

static void heap_sampled(void *context, uint64_t now_ns, const struct heap_sample *sample)
{
	CALL_ALL(heap_sampled, sample);
}

#define ADD_TO_SET(function) observers->function |= observer->function ? bit : 0;

void observers_add(struct observers *observers, const struct page_part *part, void *state,
		   const struct page_opts *opts)
{
	uint16_t bit = 1 << observers->count;
	struct observer *observer = &observers->all[observers->count++];

	*observer = part->observer;
	observer->context = state;
	for (uint16_t type = 0; observer->event && type < OBSERVED_TYPES; type++)
		observers->event[type] |= !part->wants || part->wants(opts, type) ? bit : 0;
	FOR_EACH_PART_CALL(ADD_TO_SET)
}

#define JOIN(function) .function = (function),

struct observer observers_join(struct observers *observers)
{
	return (struct observer){observers, event, FOR_EACH_PART_CALL(JOIN)};
}
