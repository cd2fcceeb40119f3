#include "analyzer/page/fan_out.h"

#define TELL_ALL(function, ...)                                                                    \
	do {                                                                                       \
		const struct observers *observers = context;                                       \
		for (size_t i = 0; i < observers->count; i++) {                                    \
			if (observers->all[i].function)                                            \
				observers->all[i].function(observers->all[i].context, analyzer, __VA_ARGS__); \
		}                                                                                  \
	} while (0)

static void event(void *context, const struct analyzer *analyzer, const struct event *next)
{
	TELL_ALL(event, next);
}

static void span_opened(void *context, const struct analyzer *analyzer, const struct span *span)
{
	TELL_ALL(span_opened, span);
}

static void span_ended(void *context, const struct analyzer *analyzer, const struct span *span, enum span_end end)
{
	TELL_ALL(span_ended, span, end);
}

static void stop_unmatched(void *context, const struct analyzer *analyzer, const struct traced_thread *thread, const struct span_key *key)
{
	TELL_ALL(stop_unmatched, thread, key);
}

static void thread_changing(void *context, const struct analyzer *analyzer, const struct traced_thread *thread, enum thread_state next)
{
	TELL_ALL(thread_changing, thread, next);
}

static void thread_labelled(void *context, const struct analyzer *analyzer, uint32_t id, bool native, struct slice label)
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

struct observer observers_join(struct observers *observers)
{
	return (struct observer){observers, event, span_opened, span_ended, stop_unmatched, thread_changing, thread_labelled, cap_collected, pause_changed};
}
