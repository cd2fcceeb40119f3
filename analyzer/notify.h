/* How the analyzer calls its observer. With no observer, each call costs one test. */
#pragma once

#include "analyzer/state.h"

#define IS_OBSERVED(analyzer, function) unlikely((analyzer)->opts.observer.function)

#define OBSERVER_CALL(analyzer, function, ...)                                                     \
	(analyzer)->opts.observer.function((analyzer)->opts.observer.context, (analyzer)->now_ns,  \
					   __VA_ARGS__)

/* Passes the arguments as they are. */
#define OBSERVE(analyzer, function, ...)                                                           \
	(IS_OBSERVED(analyzer, function) ? OBSERVER_CALL(analyzer, function, __VA_ARGS__) : (void)0)

/* Passes a view of the arguments. The view is made out of line, to keep the hot paths small. */
#define OBSERVE_VIEW(analyzer, function, ...)                                                      \
	(IS_OBSERVED(analyzer, function) ? notify_##function(analyzer, __VA_ARGS__) : (void)0)

void notify_span_opened(const struct analyzer *analyzer, const struct span *span);
void notify_span_ended(const struct analyzer *analyzer, const struct span *span, enum span_end end);
void notify_stop_unmatched(const struct analyzer *analyzer, struct traced_thread *thread,
			   struct span_key key);
void notify_thread_changing(const struct analyzer *analyzer, struct traced_thread *thread,
			    enum thread_state next);

#define STOPWATCH_CALL(analyzer, function, ...)                                                    \
	(analyzer)->opts.observer.stopwatch->function((analyzer)->opts.observer.context,           \
						      (analyzer)->now_ns, __VA_ARGS__)

/* Tells either kind of observer that the thread is about to enter another state. */
static ALWAYS_INLINE void notify_thread(const struct analyzer *analyzer,
					struct traced_thread *thread, enum thread_state next)
{
	if (likely(!analyzer->threads_are_observed))
		return;
	if (!analyzer->opts.observer.stopwatch) {
		notify_thread_changing(analyzer, thread, next);
		return;
	}
	if (thread->native)
		return;
	if (thread->state == THREAD_RUNNING)
		STOPWATCH_CALL(analyzer, thread_stopped, thread->id, &thread->note);
	else if (unlikely(thread->state == THREAD_UNKNOWN) && !thread->stop_status)
		STOPWATCH_CALL(analyzer, thread_appeared, thread->id);
	if (next == THREAD_RUNNING)
		STOPWATCH_CALL(analyzer, thread_resumed, thread->id, &thread->note);
	else if (next == THREAD_FINISHED)
		STOPWATCH_CALL(analyzer, thread_finished, thread->id);
}
