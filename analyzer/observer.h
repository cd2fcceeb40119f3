/*
 * For whoever needs each matched interval, not only the figures. The analyzer calls these as it
 * goes, at its `now_ns`, also before `from_ns`. The structs are those of analyzer/state.h, to be
 * read during the call; only a `note` may be written. Any function may be NULL.
 */
#pragma once

#include "base/names.h"
#include "eventlog/event.h"
#include "snapshot/snapshot.h"

struct analyzer;
struct cap;
struct span;
struct span_key;
struct traced_thread;

enum span_end {
	SPAN_END_STOPPED,
	SPAN_END_ABANDONED,
	SPAN_END_STILL_OPEN, /* at analyzer_end() */
};

struct observer {
	void *context;

	/* Each event, before the analyzer takes it. */
	void (*event)(void *context, const struct analyzer *analyzer, const struct event *event);

	void (*span_opened)(void *context, const struct analyzer *analyzer,
			    const struct span *span);
	void (*span_ended)(void *context, const struct analyzer *analyzer, const struct span *span,
			   enum span_end end);
	void (*stop_unmatched)(void *context, const struct analyzer *analyzer,
			       const struct traced_thread *thread, const struct span_key *key);

	/*
	 * The thread still has the state that it has had since its `changed_ns`. A thread starts in
	 * THREAD_UNKNOWN, and goes back to it when we lose track of it and at analyzer_end().
	 */
	void (*thread_changing)(void *context, const struct analyzer *analyzer,
				const struct traced_thread *thread, enum thread_state next);
	/* Also for a thread that has finished. */
	void (*thread_labelled)(void *context, const struct analyzer *analyzer, uint32_t id,
				bool native, struct strview label);

	/* One capability's part in a collection, from its `gc_start_ns` until now. */
	void (*cap_collected)(void *context, const struct analyzer *analyzer,
			      const struct cap *cap);
	/* The first capability has stopped for GC, or the last has gone on. */
	void (*pause_changed)(void *context, const struct analyzer *analyzer, bool paused);

	void (*marked)(void *context, const struct analyzer *analyzer, const struct name *name);
};

#define OBSERVE(analyzer, function, ...)                                                           \
	do {                                                                                       \
		if (unlikely((analyzer)->opts.observer.function))                                  \
			(analyzer)->opts.observer.function((analyzer)->opts.observer.context,      \
							   analyzer, __VA_ARGS__);                 \
	} while (0)
