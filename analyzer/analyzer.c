/* Creates, retunes and ends an analyzer. feed.c takes its events. */
#include <stdlib.h>

#include "analyzer/about.h"
#include "analyzer/gauges.h"
#include "analyzer/gc/gc.h"
#include "analyzer/history/intervals.h"
#include "analyzer/samples/functions.h"
#include "analyzer/samples/stack_profiler.h"
#include "analyzer/spans/attributes.h"
#include "analyzer/spans/context.h"
#include "analyzer/spans/otel.h"
#include "analyzer/spans/prefixes.h"
#include "analyzer/spans/sites.h"
#include "analyzer/spans/spans.h"
#include "analyzer/threads/black_holes.h"
#include "analyzer/threads/deadlocks.h"
#include "analyzer/threads/recent.h"
#include "analyzer/threads/stalls.h"
#include "analyzer/threads/threads.h"
#include "analyzer/triggers.h"
#include "snapshot/draft_stacks.h"

#define GAUGE_NAMES 1024
#define GAUGE_NAME_BYTES (256 * 1024)

/* The manual states these. */
static const struct limits live_limits = {
	.names = 4096,
	.name_bytes = 2 << 20,
	.names_reserved = 1024,
	.open_spans = 32768,
	.orphan_spans = 4096,
	.threads = 40960,
	.thread_rows = 256,
	.period_bytes = 6 << 20,
	.stacks = 8192,
};

static const struct limits file_limits = {
	.names = 131072,
	.name_bytes = 32 << 20,
	.open_spans = 65536,
	.orphan_spans = 16384,
	.threads = 81920,
	.thread_rows = 1024,
	.period_bytes = 12 << 20,
	.stacks = PROCESS_STACKS_MAX,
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
	analyzer->opts.slow_ns = opts->slow_ns ?: SLOW_DEFAULT_NS;
	analyzer->limits = opts->live ? live_limits : file_limits;
	if (opts->label_limit)
		analyzer->limits.names = min_u64(analyzer->limits.names, opts->label_limit);
	analyzer->labels = (struct names){sizeof(struct label), analyzer->limits.names,
					  analyzer->limits.name_bytes};
	analyzer->gauges[GAUGE_COUNTER] = analyzer->gauges[GAUGE_MARK] =
		(struct names){sizeof(struct gauge), GAUGE_NAMES, GAUGE_NAME_BYTES};
	analyzer->waits.wakers = (struct names){sizeof(struct name), GAUGE_NAMES, GAUGE_NAME_BYTES};
	analyzer->totals.thread_limit = analyzer->limits.thread_rows;
	analyzer->stacks.limit = analyzer->totals.stacks.limit = analyzer->limits.stacks;
	analyzer->unix_ns_at_zero = opts->unix_ns_at_zero ? opts->unix_ns_at_zero : FIGURE_NONE;
	analyzer->pid = opts->pid;
	analyzer->spans_are_plain =
		!opts->matching_only && !opts->observer.span_opened && !opts->observer.span_ended;
	analyzer->threads_are_observed = opts->observer.thread_changing || opts->observer.stopwatch;
	CDS_INIT_LIST_HEAD(&analyzer->spans);
	CDS_INIT_LIST_HEAD(&analyzer->orphans);
	CDS_INIT_LIST_HEAD(&analyzer->threads.in_interval);
	CDS_INIT_LIST_HEAD(&analyzer->periods);
	heap_init(analyzer);

	analyzer->error = prefixes_init(analyzer);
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
	analyzer->threads_are_observed = false;
	spans_finish(analyzer);
	otel_finish(analyzer);
	attributes_finish(analyzer);
	stalls_finish(analyzer);
	recent_finish(analyzer);
	threads_finish(analyzer);
	gc_finish(analyzer);
	sites_finish(analyzer);
	gauges_finish(analyzer);
	intervals_finish(analyzer);
	span_contexts_finish(analyzer);
	waits_finish(analyzer);
	black_holes_finish(analyzer);
	deadlocks_finish(analyzer);
	if (analyzer->triggers)
		triggers_finish(analyzer);
	about_finish(analyzer);
	heap_finish(analyzer);
	functions_finish(analyzer);
	stack_profiler_finish(analyzer);
	stack_tally_finish(&analyzer->stacks);
	free(analyzer->run_scratch);
	span_syntax_finish(&analyzer->syntax);
	free((void *)analyzer->opts.window);
	free(analyzer);
}

int analyzer_advance(struct analyzer *analyzer, uint64_t time_ns)
{
	intervals_pass(analyzer, time_ns);
	return analyzer->error;
}

int analyzer_retune(struct analyzer *analyzer, const struct analyzer_opts *opts)
{
	analyzer->opts.slow_ns = opts->slow_ns ?: SLOW_DEFAULT_NS;
	free((void *)analyzer->opts.window);
	analyzer->opts.window = opts->window ? copy_string(analyzer, opts->window).bytes : NULL;
	for (size_t i = 0; i < names_count(&analyzer->labels); i++)
		label_find_roles(analyzer, labels_at(analyzer, i));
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
	spans_notify_open(analyzer);
	threads_notify_living(analyzer);
	gc_tell_unfinished(analyzer);
	return analyzer->error;
}
