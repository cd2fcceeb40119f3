/* Takes each event to the part of the analyzer that knows it. */
#include <stdlib.h>

#include "analyzer/about.h"
#include "analyzer/gc/gc.h"
#include "analyzer/history/checkpoint.h"
#include "analyzer/history/intervals.h"
#include "analyzer/losses.h"
#include "analyzer/notify.h"
#include "analyzer/spans/context.h"
#include "analyzer/spans/sites.h"
#include "analyzer/spans/spans.h"
#include "analyzer/threads/threads.h"
#include "analyzer/triggers.h"

#define GAUGE_NAMES 1024
#define GAUGE_NAME_BYTES (256 * 1024)

/* docs/limits.md states these. */
static const struct limits live_limits = {
	.names = 4096,
	.name_bytes = 2 << 20,
	.names_reserved = 1024,
	.open_spans = 32768,
	.orphan_spans = 4096,
	.threads = 40960,
	.thread_rows = 256,
	.period_bytes = 6 << 20,
};

static const struct limits file_limits = {
	.names = 131072,
	.name_bytes = 32 << 20,
	.open_spans = 65536,
	.orphan_spans = 16384,
	.threads = 81920,
	.thread_rows = 1024,
	.period_bytes = 12 << 20,
};

static struct strview copy_string(struct analyzer *analyzer, const char *string)
{
	struct strview copy = strview_copy((struct strview){string, strlen(string)});

	analyzer_got(analyzer, (void *)copy.bytes);
	return copy;
}

int analyzer_create(const struct analyzer_opts *opts, struct analyzer **out)
{
	struct analyzer *analyzer = calloc(1, sizeof(*analyzer));

	if (!analyzer)
		return -ENOMEM;
	analyzer->opts = *opts;
	analyzer->limits = opts->live ? live_limits : file_limits;
	if (opts->label_limit)
		analyzer->limits.names = min_u64(analyzer->limits.names, opts->label_limit);
	analyzer->labels = (struct names){sizeof(struct label), analyzer->limits.names,
					  analyzer->limits.name_bytes};
	analyzer->gauges[GAUGE_COUNTER] = analyzer->gauges[GAUGE_MARK] =
		(struct names){sizeof(struct gauge), GAUGE_NAMES, GAUGE_NAME_BYTES};
	analyzer->wakers = (struct names){sizeof(struct name), GAUGE_NAMES, GAUGE_NAME_BYTES};
	analyzer->totals.thread_limit = analyzer->limits.thread_rows;
	analyzer->unix_ns_at_zero = opts->unix_ns_at_zero ? opts->unix_ns_at_zero : FIGURE_NONE;
	analyzer->pid = opts->pid;
	CDS_INIT_LIST_HEAD(&analyzer->spans);
	CDS_INIT_LIST_HEAD(&analyzer->orphans);
	CDS_INIT_LIST_HEAD(&analyzer->threads_in_interval);
	CDS_INIT_LIST_HEAD(&analyzer->periods);
	heap_init(analyzer);

	analyzer->error = span_syntax_init(&analyzer->syntax,
					   opts->start_prefix ? opts->start_prefix : "START ",
					   opts->stop_prefix ? opts->stop_prefix : "STOP ");
	if (opts->program)
		analyzer->program = copy_string(analyzer, opts->program);
	if (opts->window)
		analyzer->opts.window = copy_string(analyzer, opts->window).bytes;
	if (analyzer->error) {
		analyzer_destroy(analyzer);
		return -ENOMEM;
	}
	*out = analyzer;
	return 0;
}

void analyzer_destroy(struct analyzer *analyzer)
{
	if (!analyzer)
		return;
	analyzer->opts.observer = (struct observer){0};
	spans_finish(analyzer);
	threads_finish(analyzer);
	gc_finish(analyzer);
	native_finish(analyzer);
	intervals_finish(analyzer);
	span_contexts_finish(analyzer);
	waits_finish(analyzer);
	if (analyzer->triggers)
		triggers_finish(analyzer);
	about_finish(analyzer);
	heap_finish(analyzer);
	span_syntax_finish(&analyzer->syntax);
	free((void *)analyzer->opts.window);
	free(analyzer);
}

static ALWAYS_INLINE void on_site_event(struct analyzer *analyzer, const struct event *event)
{
	struct traced_thread *thread = threads_get(analyzer, load_be32(event->payload), true);
	struct site *site = sites_get_labelled(analyzer, event);

	if (unlikely(!thread || !site))
		return;
	if (event->type == EVENT_SPAN_BEGIN)
		spans_on_begin(analyzer, thread, site);
	else if (likely(event->type == EVENT_SPAN_END))
		spans_on_end(analyzer, thread, site);
	else if (event->type == EVENT_SPAN_SKIPPED)
		spans_on_skipped(analyzer, thread, site, load_be64(event->payload + 8));
	else
		label_count(analyzer, site->key.label, SPAN_CACHE_HITS);
}

static void on_detailed_event(struct analyzer *analyzer, const struct event *event)
{
	struct traced_thread *thread = threads_get(analyzer, load_be32(event->payload), true);
	const struct site *site = sites_get_labelled(analyzer, event);
	uint64_t number = load_be64(event->payload + 8);

	if (!thread || !site)
		return;
	if (event->type == EVENT_DETAILED_BEGIN)
		spans_on_detailed_begin(analyzer, thread, site, number, event_text(event, 16));
	else
		spans_on_detailed_end(analyzer, thread, site, number,
				      event->size > 16 && event->payload[16]);
}

/* Our own events, but for the frequent ones. All but the notice start with a number. */
static NOINLINE void on_own_event(struct analyzer *analyzer, const struct event *event)
{
	uint32_t id = load_be32(event->payload);
	struct traced_thread *thread;
	struct loss loss;

	analyzer->run[RUN_EVENTS] -= !event_is_traced(event->type);
	if (event->type == EVENT_NOTICE) {
		about_on_event(analyzer, event);
	} else if (event->size < 4) {
		return;
	} else if ((event->type == EVENT_DETAILED_BEGIN || event->type == EVENT_DETAILED_END) &&
		   event->size >= 16) {
		on_detailed_event(analyzer, event);
	} else if (event->type == EVENT_TEXT && (thread = threads_get(analyzer, id, true))) {
		spans_on_text(analyzer, thread, event_text(event, 4));
	} else if (event->type == EVENT_NATIVE_STATE && event->size >= EVENT_NATIVE_STATE_HEAD) {
		threads_on_native_state(analyzer, event);
	} else if (event->type == EVENT_SPAN_ABANDON && event->size >= 8) {
		spans_on_abandon(analyzer, threads_find(analyzer, id, true),
				 sites_get_labelled(analyzer, event));
	} else if (event->type == EVENT_COUNTER && event->size >= 16) {
		gauges_on_counter(analyzer, event);
	} else if (event->type == EVENT_RESIDENT && event->size >= 8) {
		gauges_on_resident(analyzer, load_be64(event->payload));
	} else if (event->type == EVENT_SPAN_SKIPPED && event->size >= 16) {
		on_site_event(analyzer, event);
	} else if (event->type == EVENT_MARK && event->size >= 8) {
		gauges_on_mark(analyzer, event);
	} else if (event->type == EVENT_SITE && event->size >= 8) {
		sites_on_definition(analyzer, event);
	} else if (event->type == EVENT_NATIVE_THREAD) {
		threads_on_label(analyzer, id, true, event_text(event, 4));
	} else if (event->type == EVENT_NATIVE_THREAD_END &&
		   (thread = threads_find(analyzer, id, true))) {
		thread_finish(analyzer, thread);
	} else if (event_read_loss(event, &loss)) {
		losses_on_event(analyzer, event->cap, &loss);
		heap_on_event(analyzer, event);
	} else {
		checkpoint_on_event(analyzer, event);
	}
}

static ALWAYS_INLINE void on_ghc_event(struct analyzer *analyzer, const struct event *event)
{
	struct cap *cap = caps_get(analyzer, event->cap);

	if (unlikely(!cap))
		return;
	if (event->type == EVENT_USER_MESSAGE) {
		spans_on_text(analyzer, cap->running, event_text(event, 0));
		return;
	}

	uint32_t id = load_be32(event->payload);
	bool has_id = event->size >= 4;

	switch (event->type) {
	case EVENT_RUN_THREAD:
		if (has_id)
			threads_on_run(analyzer, cap, id);
		break;
	case EVENT_STOP_THREAD:
		if (has_id)
			threads_on_stop(analyzer, cap, id,
					event->size >= 6 ? load_be16(event->payload + 4)
							 : STOP_YIELD);
		break;
	case EVENT_CREATE_THREAD:
		if (has_id)
			threads_on_create(analyzer, id);
		break;
	case EVENT_THREAD_WAKEUP:
	case EVENT_THREAD_RUNNABLE:
		if (has_id)
			threads_on_wakeup(analyzer, cap, id);
		break;
	case EVENT_THREAD_LABEL:
		if (has_id)
			threads_on_label(analyzer, id, false, event_text(event, 4));
		break;
	case EVENT_MIGRATE_THREAD:
		break;
	case EVENT_GC_IDLE:
	case EVENT_GC_WORK:
	case EVENT_GC_DONE:
		if (IS_OBSERVED(analyzer, gc_phase_ended))
			gc_on_phase(analyzer, cap, event->type);
		break;
	case EVENT_USER_MARKER:
		gauges_on_marker(analyzer, event_text(event, 0));
		break;
	case EVENT_CAP_CREATE:
	case EVENT_CAP_DISABLE:
	case EVENT_CAP_ENABLE:
		if (event->size >= 2)
			caps_on_change(analyzer, event->type, load_be16(event->payload));
		break;
	case EVENT_HEAP_PROFILE_BEGIN ... EVENT_INFO_TABLE:
		heap_on_event(analyzer, event);
		break;
	case EVENT_TICKY_SAMPLE:
		analyzer->awaits_exit |= analyzer->opts.observer.event != NULL;
		break;
	case EVENT_RTS_IDENTIFIER:
	case EVENT_PROGRAM_ARGS:
	case EVENT_PROCESS_ID:
	case EVENT_WALL_CLOCK:
		about_on_event(analyzer, event);
		break;
	default:
		gc_on_event(analyzer, cap, event);
	}
}

static NOINLINE void on_event_past_end(struct analyzer *analyzer, const struct event *event)
{
	if (event->type == EVENT_TICKY_DEFINITION)
		OBSERVE(analyzer, event, event);
	else if (heap_breakdown(analyzer) == HEAP_BY_BIOGRAPHY)
		heap_on_event(analyzer, event);
}

int analyzer_feed(struct analyzer *analyzer, const struct event_batch *batch)
{
	if (batch->size && !analyzer->has_events && analyzer->started && !analyzer->opts.live)
		intervals_move_start(analyzer,
				     ((const struct event *)(void *)batch->bytes)->time_ns);
	analyzer->has_events |= batch->size != 0;
	if (names_count(&analyzer->labels) > LABELS_MANY)
		labels_prefetch(analyzer, batch);
	event_batch_for_each (event, batch) {
		if (unlikely(event->time_ns >= analyzer->next_cut_ns) &&
		    !intervals_pass(analyzer, event->time_ns)) {
			if (!analyzer->awaits_exit)
				break;
			on_event_past_end(analyzer, event);
			continue;
		}
		if (likely(event->time_ns >= analyzer->now_ns))
			analyzer->now_ns = event->time_ns;
		else
			analyzer->run[RUN_LATE_EVENTS] += event_is_traced(event->type);
		analyzer->run[RUN_EVENTS]++;
		OBSERVE(analyzer, event, event);
		if (unlikely(analyzer->caps_with_lost_events))
			losses_on_cap_resumed(analyzer, event);

		if (event->type < EVENT_FORMAT_VERSION)
			on_ghc_event(analyzer, event);
		else if (event->type >= EVENT_SPAN_BEGIN && event->type <= EVENT_CACHE_HIT &&
			 likely(event->size >= 8))
			on_site_event(analyzer, event);
		else
			on_own_event(analyzer, event);
	}
	return analyzer->error;
}

int analyzer_advance(struct analyzer *analyzer, uint64_t time_ns)
{
	intervals_pass(analyzer, time_ns);
	return analyzer->error;
}

int analyzer_retune(struct analyzer *analyzer, const struct analyzer_opts *opts)
{
	free((void *)analyzer->opts.window);
	analyzer->opts.window = opts->window ? copy_string(analyzer, opts->window).bytes : NULL;
	for (size_t i = 0; i < names_count(&analyzer->labels); i++)
		label_find_roles(analyzer, (struct label *)names_at(&analyzer->labels, i));
	intervals_retune(analyzer, opts);
	return analyzer->error;
}

uint64_t analyzer_now_ns(const struct analyzer *analyzer)
{
	return analyzer->now_ns;
}

bool analyzer_is_done(const struct analyzer *analyzer)
{
	return analyzer->done;
}

bool analyzer_needs_no_more(const struct analyzer *analyzer)
{
	return analyzer->done && !analyzer->awaits_exit;
}

int analyzer_end(struct analyzer *analyzer)
{
	heap_end(analyzer);
	intervals_end(analyzer);
	spans_tell_open(analyzer);
	threads_tell_living(analyzer);
	gc_tell_unfinished(analyzer);
	return analyzer->error;
}
