#include "report/html/fan_out.h"

#define TELL(set, function, ...)                                                                   \
	do {                                                                                       \
		const struct observers *observers = context;                                       \
		for (unsigned rest = observers->set; rest; rest &= rest - 1) {                     \
			const struct observer *one = &observers->all[__builtin_ctz(rest)];         \
			one->function(one->context, analyzer, __VA_ARGS__);                        \
		}                                                                                  \
	} while (0)

#define TELL_ALL(function, ...) TELL(function, function, __VA_ARGS__)

static void event(void *context, const struct analyzer *analyzer, const struct event *next)
{
	TELL(event[min_u64(next->type, OBSERVED_TYPES - 1)], event, next);
}

static void span_ended(void *context, const struct analyzer *analyzer, const struct span *span,
		       enum span_end end)
{
	TELL_ALL(span_ended, span, end);
}

static void thread_changing(void *context, const struct analyzer *analyzer,
			    const struct traced_thread *thread, enum thread_state next)
{
	TELL_ALL(thread_changing, thread, next);
}

static void thread_labelled(void *context, const struct analyzer *analyzer, uint32_t id,
			    bool native, struct strview label)
{
	TELL_ALL(thread_labelled, id, native, label);
}

static void cap_collected(void *context, const struct analyzer *analyzer, const struct cap *cap)
{
	TELL_ALL(cap_collected, cap);
}

static void pause_changed(void *context, const struct analyzer *analyzer, bool paused)
{
	TELL_ALL(pause_changed, paused);
}

void observers_add(struct observers *observers, const struct observer *observer,
		   const struct page_part *part, const struct page_opts *opts)
{
	uint16_t bit = 1 << observers->count;

	observers->all[observers->count++] = *observer;
	for (uint16_t type = 0; observer->event && type < OBSERVED_TYPES; type++)
		observers->event[type] |= !part->wants || part->wants(opts, type) ? bit : 0;
	observers->span_ended |= observer->span_ended ? bit : 0;
	observers->thread_changing |= observer->thread_changing ? bit : 0;
	observers->thread_labelled |= observer->thread_labelled ? bit : 0;
	observers->cap_collected |= observer->cap_collected ? bit : 0;
	observers->pause_changed |= observer->pause_changed ? bit : 0;
}

struct observer observers_join(struct observers *observers)
{
	return (struct observer){
		.context = observers,
		.event = event,
		.span_ended = span_ended,
		.thread_changing = thread_changing,
		.thread_labelled = thread_labelled,
		.cap_collected = cap_collected,
		.pause_changed = pause_changed,
	};
}
