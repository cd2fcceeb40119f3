#include "analyzer/spans/runs.h"

#include <stdlib.h>

#include "analyzer/spans/charges.h"
#include "analyzer/spans/context.h"
#include "analyzer/spans/sites.h"
#include "analyzer/spans/spans.h"
#include "analyzer/threads/native.h"
#include "analyzer/threads/threads.h"

#define ENTRIES_MAX 4096 /* that are matched at a time */
#define LABELS_MAX 8192

/* A label's part in the closed spans that are being added up. */
struct label_sum {
	struct label *label;
	uint64_t count, total_ns, inner_ns, max_ns;
	uint64_t open_ns; /* for so long, at least one was open */
	uint64_t from_ns; /* the earliest start so far, or TIME_NEVER */
};

struct begun_span {
	struct label_sum *sum;
	uint64_t start_ns;
	const struct closed_span
		*closed_before; /* the end of those that had closed when it began */
	const uint8_t *entry;
};

struct closed_span {
	struct label_sum *sum;
	struct label_sum *outer; /* of the span round it, if that is on the stack */
	uint64_t start_ns, length_ns;
};

struct run_scratch {
	struct label_sum *by_site[RUN_SITE_LIMIT]; /* NULL until the site has a label of its own */
	struct label_sum sums[LABELS_MAX];         /* by the label's index */
	struct label_sum no_label;
	struct label_sum *used[ENTRIES_MAX / 2 + 1];
	struct begun_span stack[2 + ENTRIES_MAX]; /* the first two are no spans */
	struct closed_span closed[ENTRIES_MAX / 2 + 1];
};

static void add_to_label(struct analyzer *analyzer, struct traced_thread *thread,
			 struct label_sum *sum)
{
	struct label *label = sum->label;

	if (unlikely(!label->in_interval))
		label_enter_interval(analyzer, label);
	label->has_threads = true;
	label->figures[SPAN_COUNT] += sum->count;
	label->figures[SPAN_TOTAL_NS] += sum->total_ns;
	label->figures[SPAN_UNKNOWN_NS] += sum->total_ns;
	label->figures[SPAN_SELF_NS] += sum->total_ns - sum->inner_ns;
	label->figures[SPAN_MAX_NS] = max_u64(label->figures[SPAN_MAX_NS], sum->max_ns);
	/* Otherwise an open span of the label is charged for this time. */
	if (!label->open[true] && (!label->open[false] || analyzer->caps_in_gc))
		label->figures[SPAN_ACTIVE_NS] += sum->open_ns;
	if (thread->top && span_context_of(analyzer, thread->top))
		span_context_add_inner(thread->top->context,
				       inner_between(label, sum->count, sum->from_ns,
						     sum->from_ns + sum->open_ns));
	*sum = (struct label_sum){label, .from_ns = TIME_NEVER};
}

/*
 * Adds spans that all lie inside the thread's newest open one, if it has any. Taken in reverse, a
 * span comes before those inside it: so it covers new time if it starts before all that came so
 * far.
 */
static void add_closed(struct analyzer *analyzer, struct traced_thread *thread,
		       const struct closed_span *first, const struct closed_span *end)
{
	struct label_sum **const used = analyzer->run_scratch->used, **used_end = used;
	uint64_t busy_ns = 0, from_ns = TIME_NEVER;

	for (const struct closed_span *span = end; span > first;) {
		struct label_sum *sum = (--span)->sum;
		const uint64_t start_ns = span->start_ns, length_ns = span->length_ns;
		const uint64_t outermost_ns = length_ns & -(uint64_t)(start_ns < from_ns);

		if (unlikely(!histogram_add(&sum->label->row.histogram, length_ns)))
			analyzer->error = -ENOMEM;
		*used_end = sum;
		used_end += !sum->count++;
		sum->total_ns += length_ns;
		sum->max_ns = max_u64(sum->max_ns, length_ns);
		sum->open_ns += length_ns & -(uint64_t)(start_ns < sum->from_ns);
		sum->from_ns = min_u64(sum->from_ns, start_ns);
		span->outer->inner_ns += length_ns - outermost_ns;
		busy_ns += outermost_ns;
		from_ns = min_u64(from_ns, start_ns);
	}
	for (struct label_sum **sum = used; sum < used_end; sum++)
		add_to_label(analyzer, thread, *sum);
	thread_touch(analyzer, thread);
	if (!thread->top)
		thread->figures[THREAD_SPAN_NS] += thread->stand_ins ? 0 : busy_ns;
	else if (top_gains_self_time(thread)) /* all of the time, when it is next settled */
		thread->top->label->figures[SPAN_SELF_NS] -= busy_ns;
	analyzer->run[RUN_IN_SPANS_NS] += analyzer->span_count ? 0 : busy_ns;
}

/*
 * Matches ends with begins, up to `cut_ns` or the first entry that is neither, or that needs a
 * struct span. Returns the newest begin that is left.
 *
 * Nesting can be too irregular for the processor to predict. So each entry is written down both as
 * a begin and as an end, with no branch, and only the advance of the two pointers says which it
 * was.
 */
static NOINLINE const struct begun_span *match(const struct analyzer *analyzer,
					       struct run_reader *reader, uint64_t cut_ns,
					       struct closed_span **closed_end)
{
	struct run_scratch *scratch = analyzer->run_scratch;
	struct begun_span *top = scratch->stack + 1;
	struct closed_span *closed = scratch->closed;
	const uint8_t *at = reader->at;
	const uint8_t *const end = at + min_u64(reader->end - at, ENTRIES_MAX * RUN_ENTRY_LEAST);
	uint64_t now_ns = reader->time_ns;

	for (top->sum = &scratch->no_label;;) {
		const struct run_entry entry = run_entry_load(at);
		struct label_sum *sum = scratch->by_site[entry.code / 2];
		const uint64_t time_ns = now_ns + entry.number,
			       if_end = -(uint64_t)(entry.code % 2);
		const uint64_t length_ns = (time_ns - top->start_ns) & if_end;

		if (unlikely(entry.next > end) || unlikely(!sum))
			break;
		if (unlikely(((uintptr_t)sum ^ (uintptr_t)top->sum) & if_end))
			break;
		if (unlikely(length_ns >= sum->label->slow_from_ns) || unlikely(time_ns >= cut_ns))
			break;
		*closed = (struct closed_span){sum, top[-1].sum, top->start_ns, length_ns};
		top[1] = (struct begun_span){sum, time_ns, closed, at};
		closed -= (ptrdiff_t)if_end;
		top += (ptrdiff_t)if_end | 1;
		now_ns = time_ns;
		at = entry.next;
	}
	reader->at = at;
	reader->time_ns = now_ns;
	*closed_end = closed;
	return top;
}

static void take_matched(struct analyzer *analyzer, struct traced_thread *thread,
			 struct run_reader *reader)
{
	const struct run_scratch *scratch = analyzer->run_scratch;
	const struct closed_span *added = scratch->closed;
	struct closed_span *closed;
	/* No span that ends by then is long enough to get a share of the thread's stretch. */
	const uint64_t first_ns = reader->time_ns + run_entry_load(reader->at).number;
	const uint64_t cut_ns =
		first_ns < thread->stretch.until_ns
			? min_u64(first_ns + SAMPLED_LEAST_NS, analyzer->next_cut_ns)
			: analyzer->next_cut_ns;
	const struct begun_span *const top = match(analyzer, reader, cut_ns, &closed);

	for (const struct begun_span *begun = scratch->stack + 2; begun <= top; begun++) {
		if (added < begun->closed_before)
			add_closed(analyzer, thread, added, begun->closed_before);
		added = begun->closed_before;
		analyzer->now_ns = begun->start_ns;
		spans_on_begin(analyzer, thread,
			       sites_find(analyzer, run_entry_load(begun->entry).code / 2));
	}
	if (added < closed) {
		add_closed(analyzer, thread, added, closed);
		thread->heard_ns = analyzer->now_ns = reader->time_ns;
	}
	analyzer->run[RUN_EVENTS] += 2 * (closed - scratch->closed) + (top - scratch->stack - 1);
}

/* The site, if its spans can take the quick way. */
static struct site *plain_site(struct analyzer *analyzer, uint32_t number)
{
	struct run_scratch *scratch = analyzer->run_scratch;
	struct site *site = sites_find(analyzer, number);

	if (likely(scratch->by_site[number]))
		return site;
	if (!number || !site || !site->key.label || site->key.subscript ||
	    site->key.label->name.index >= LABELS_MAX)
		return NULL;
	scratch->by_site[number] = &scratch->sums[site->key.label->name.index];
	*scratch->by_site[number] = (struct label_sum){site->key.label, .from_ns = TIME_NEVER};
	return site;
}

void runs_take_spans(struct analyzer *analyzer, struct run_reader *reader)
{
	if (!analyzer->run_scratch)
		analyzer->run_scratch =
			analyzer_got(analyzer, calloc(1, sizeof(struct run_scratch)));
	if (!analyzer->run_scratch || reader->time_ns < analyzer->now_ns)
		return;
	for (struct traced_thread *thread = NULL;;) {
		const struct run_entry entry = run_entry_load(reader->at);
		const uint64_t time_ns = reader->time_ns + entry.number;
		const uint8_t *const start = reader->at;
		struct site *site;

		if (entry.next > reader->end)
			return;
		if (entry.code == RUN_CODE_THREAD) {
			reader->thread = entry.number;
			reader->at = entry.next;
			thread = NULL;
			continue;
		}
		if (time_ns >= analyzer->next_cut_ns ||
		    !(site = plain_site(analyzer, entry.code / 2)) ||
		    !(thread = thread ? thread : threads_find(analyzer, reader->thread, true)) ||
		    thread->state != THREAD_UNKNOWN)
			return;
		if (entry.code % 2 == 0 && run_entry_load(entry.next).code >= RUN_CODE_SPANS)
			take_matched(analyzer, thread, reader);
		if (reader->at != start)
			continue;
		reader->at = entry.next;
		reader->time_ns = analyzer->now_ns = time_ns;
		analyzer->run[RUN_EVENTS]++;
		if (entry.code % 2)
			spans_on_end(analyzer, thread, site);
		else
			spans_on_begin(analyzer, thread, site);
	}
}
