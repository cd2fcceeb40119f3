/* Matches starts with stops, and charges the time between to their label. */
#pragma once

#include "analyzer/spans/labels.h"

void spans_end(struct analyzer *analyzer, struct span *span, enum span_end how);

/* At the limit, this abandons a span. The next one can then be opened, unless it returns false. */
bool spans_make_room(struct analyzer *analyzer);

/* Opens a span that, like a text span, may outlive its thread. */
void spans_open(struct analyzer *analyzer, struct traced_thread *thread, struct span_key key);

/* Stops the span that a text with this key would stop. */
void spans_stop(struct analyzer *analyzer, struct traced_thread *thread, struct span_key key);

void spans_on_begin(struct analyzer *analyzer, struct traced_thread *thread,
		    const struct site *site);
void spans_on_end(struct analyzer *analyzer, struct traced_thread *thread, struct site *site);

/* The end says when and where its span began. */
void spans_on_scope_end(struct analyzer *analyzer, struct traced_thread *thread,
			const struct site *site, struct scope_end_fields end);

/* The span was left with no end, as by longjmp(). If that may be long ago, it is abandoned. */
void spans_on_skipped(struct analyzer *analyzer, struct traced_thread *thread, struct site *site,
		      bool unseen);

/* The thread's newest span of that site will have no end. Either may be NULL. */
void spans_on_abandon(struct analyzer *analyzer, struct traced_thread *thread,
		      const struct site *site);

/* The spans of an imported trace, in which an end says when its span began. */
void spans_on_detailed_begin(struct analyzer *analyzer, struct traced_thread *thread,
			     const struct site *site, struct detailed_begin_fields begin);
void spans_on_detailed_end(struct analyzer *analyzer, struct traced_thread *thread,
			   const struct site *site, struct detailed_end_fields end);

/* A message from the program, which may start or stop a span. */
void spans_on_text(struct analyzer *analyzer, struct traced_thread *thread, struct strview text);

/* The same, for the text after a prefix. */
void spans_on_start_text(struct analyzer *analyzer, struct traced_thread *thread,
			 struct strview text);
void spans_on_stop_text(struct analyzer *analyzer, struct traced_thread *thread,
			struct strview text);

/* The thread has finished. Its text spans wait for a stop from another. */
void spans_orphan(struct analyzer *analyzer, struct traced_thread *thread);

/* The ends of these may have been lost: one thread's spans, or those of every Haskell thread. */
void spans_abandon(struct analyzer *analyzer, struct traced_thread *thread);
void spans_abandon_all(struct analyzer *analyzer, bool native_too);

/* Opens a span that began before the trace did. `past` has its start, its waits and `is_text`. */
void spans_carry(struct analyzer *analyzer, struct traced_thread *thread, struct span_key key,
		 const struct span *past);

/* Gives the span the text of a subscript that is no signed number. */
void span_set_id(struct span *span, struct strview id);

void spans_notify_open(struct analyzer *analyzer);
void spans_finish(struct analyzer *analyzer);
