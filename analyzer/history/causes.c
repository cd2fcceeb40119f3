#include "analyzer/history/causes.h"

#include "analyzer/spans/charges.h"
#include "analyzer/threads/stalls.h"
#include "base/digits.h"
#include "eventlog/attributes.h"
#include "snapshot/draft_stacks.h"
#include "snapshot/figure.h"

void causes_find_open(struct draft *draft, const struct analyzer *analyzer,
		      struct slow_sources *sources)
{
	for (struct cds_list_head *link = analyzer->spans.prev;
	     link != &analyzer->spans && !analyzer->opts.matching_only; link = link->prev) {
		struct span *span = container_of(link, struct span, by_age);

		draft->failed |= !map_put(&sources->oldest_open, span->label->name.index, span);
	}
}

static struct text_ref add_thread_name(struct draft *draft, struct waker thread)
{
	return draft_add_text(draft, thread.name ? thread.name->text : (struct strview){0});
}

static struct text_ref add_label(struct draft *draft, const struct label *label)
{
	return draft_add_text(draft, label ? label->name.text : (struct strview){0});
}

static struct text_ref add_subscript(struct draft *draft, const struct instance *instance)
{
	char digits[2 * DIGITS_MAX];

	if (instance->subscript_form != SUBSCRIPT_SIGNED)
		return draft_add_text(draft, strview_of(instance->id_text));
	return draft_add_text(
		draft, (struct strview){digits,
					put_signed(digits, (int64_t)instance->subscript) - digits});
}

static struct cause_row add_cause(struct draft *draft, const struct instance *instance)
{
	const struct wait_cause *cause = &instance->cause;

	if (!cause->ns)
		return (struct cause_row){0};
	return (struct cause_row){
		.ns = cause->ns,
		.span = add_label(draft, cause->label),
		.thread_label = add_thread_name(draft, cause->by),
		.thread = cause->by.id,
		.activity = cause->activity,
		.reason = cause->reason,
		.on_child = cause->on_child,
		.native = instance->native,
	};
}

static int compare_inner(const void *left, const void *right)
{
	const struct inner *a = left, *b = right;

	if (a->total_ns != b->total_ns)
		return a->total_ns > b->total_ns ? -1 : 1;
	return a->label->name.index < b->label->name.index ? -1 : 1;
}

static void add_details(struct draft *draft, const struct instance *instance,
			struct instance_row *row)
{
	const char *messages = (const char *)(instance->inner + instance->inner_count);
	struct inner inner[SPAN_CONTEXT_INNER];

	memcpy(inner, instance->inner, instance->inner_count * sizeof(*inner));
	qsort(inner, instance->inner_count, sizeof(*inner), compare_inner);
	for (size_t i = 0; i < instance->inner_count; i++)
		draft_add_to_range(
			draft, SNAPSHOT_INNER, &row->inner,
			&(struct inner_row){draft_add_text(draft, inner[i].label->name.text),
					    .count = inner[i].count, inner[i].total_ns});
	for (size_t at = 0; at < instance->message_bytes; at += 1 + (uint8_t)messages[at]) {
		struct text_ref text = draft_add_text(
			draft, (struct strview){messages + at + 1, (uint8_t)messages[at]});

		draft_add_to_range(draft, SNAPSHOT_MESSAGES, &row->messages, &text);
	}

	struct strview packed = {messages + instance->message_bytes, instance->attribute_bytes};

	for (struct attribute next; attribute_next(&packed, &next);)
		draft_add_to_range(draft, SNAPSHOT_ATTRIBUTES, &row->attributes,
				   &(struct attribute_row){draft_add_text(draft, next.name),
							   draft_add_text(draft, next.value),
							   next.is_number});
}

static void add_instance(struct draft *draft, const struct instance *instance, unsigned roles,
			 struct row_range *range)
{
	const uint64_t *waits_ns = instance->waits_ns;
	struct instance_row row = {
		.roles = roles,
		.native = instance->native,
		.more_inner = instance->more_inner,
		.wait_reason = instance->wait_reason,
		.thread = instance->thread.is_known ? instance->thread.id : FIGURE_NONE,
		.thread_label = add_thread_name(draft, instance->thread),
		.waker = instance->waker.is_known ? instance->waker.id : FIGURE_NONE,
		.waker_label = add_thread_name(draft, instance->waker),
		.subscript = (int64_t)instance->subscript,
		.subscript_text = add_subscript(draft, instance),
		.subscript_form = instance->subscript_form,
		.start_ns = instance->start_ns,
		.duration_ns = instance->length_ns,
		.run_ns = instance->length_ns - instance->unknown_ns - waits_sum(waits_ns),
		.runnable_ns = waits_ns[WAIT_RUNNABLE],
		.gc_ns = waits_ns[WAIT_GC],
		.blocked_ns = waits_ns[WAIT_BLOCKED],
		.foreign_ns = waits_ns[WAIT_FOREIGN],
		.unknown_ns = instance->unknown_ns,
		.longest_wait_ns = instance->longest_wait_ns,
		.stalled_ns = instance->stalled_ns,
		.blocked_in_gc_ns = instance->blocked_in_gc_ns,
		.request = instance->request,
		.has_failed = instance->has_failed,
		.attributes_dropped = instance->attributes_dropped,
		.cause = add_cause(draft, instance),
	};

	if (!instance->has_states)
		figure_set_clear(&instance_figure_set, &row);
	add_details(draft, instance, &row);
	if (instance->stacks) {
		struct stack_tally gathered = {INSTANCE_STACKS};

		draft_gather_tally(draft, instance->stacks, &gathered);
		draft_set_instance_stacks(draft, &row, &gathered);
	}
	draft_add_to_range(draft, SNAPSHOT_INSTANCES, range, &row);
}

struct row_range causes_add_span(struct draft *draft, struct analyzer *analyzer,
				 const struct span *span, bool is_open)
{
	struct instance *instance = instance_create(analyzer, span);
	struct row_range range = {0};

	if (instance)
		add_instance(draft, instance, is_open ? INSTANCE_OPEN : INSTANCE_SLOWEST, &range);
	instance_release(analyzer, instance);
	return range;
}

struct row_range causes_add_open_instance(struct draft *draft, const struct instance *instance)
{
	struct row_range range = {0};

	add_instance(draft, instance, INSTANCE_OPEN, &range);
	return range;
}

struct row_range causes_add_instances(struct draft *draft, struct analyzer *analyzer,
				      const struct slow_sources *sources, const struct label *label)
{
	const struct period *history = sources->history;
	const struct instance *all[SLOWEST_KEPT], *recent[SLOWEST_KEPT];
	size_t all_count = slowest_of(sources->slowest, label,
				      max_u64(draft->head.start_ns, sources->since_ns), all);
	size_t recent_count = history ? slowest_of(&history->slowest, label,
						   period_bucket(history, 0)->start_ns, recent)
				      : 0;
	const struct span *open = label->name.index < SLOWEST_LABELS
					  ? map_get(&sources->oldest_open, label->name.index)
					  : NULL;
	struct row_range range = {0};

	for (size_t a = 0, r = 0; a < all_count || r < recent_count;) {
		if (a < all_count && r < recent_count && all[a] == recent[r]) {
			add_instance(draft, all[a++], INSTANCE_SLOWEST | INSTANCE_RECENT, &range);
			r++;
		} else if (r == recent_count ||
			   (a < all_count && all[a]->length_ns >= recent[r]->length_ns)) {
			add_instance(draft, all[a++], INSTANCE_SLOWEST, &range);
		} else {
			add_instance(draft, recent[r++], INSTANCE_RECENT, &range);
		}
	}

	struct instance *instance = open ? instance_create(analyzer, open) : NULL;

	if (instance)
		add_instance(draft, instance, INSTANCE_OPEN, &range);
	instance_release(analyzer, instance);
	return range;
}

static void add_stall(void *draft, const struct stall *stall)
{
	struct stall_row row = {
		.start_ns = stall->start_ns,
		.duration_ns = stall->end_ns - stall->start_ns,
		.cpu_wait_ns = stall->cpu_wait_ns,
		.thread = stall->by.is_known ? stall->by.id : FIGURE_NONE,
		.thread_label = add_thread_name(draft, stall->by),
		.span = add_label(draft, stall->place.label),
		.outermost = add_label(draft, stall->place.outermost),
		.held_threads = stall->held_threads,
		.cap = stall->cap,
		.stops_world = stall->stops_world,
		.is_open = stall->is_open,
	};

	if (stall->place.instance)
		add_instance(draft, stall->place.instance, 0, &row.instance);
	draft_add_row(draft, SNAPSHOT_STALLS, &row);
}

void causes_add_stalls(struct draft *draft, struct analyzer *analyzer)
{
	stalls_for_longest(analyzer, draft->head.start_ns, add_stall, draft);
}

static void add_waits(struct draft *draft, const struct analyzer *analyzer,
		      const struct ranked_row *ranked, bool in_span)
{
	for (const struct ranked_row *next = ranked; next && next->row; next++) {
		struct delta_subject subject =
			analyzer_describe_key(analyzer, DELTA_WAIT, next->row->key);
		const uint64_t *figures = next->row->figures;
		struct wait_row row = subject.wait;

		if (row.in_span != in_span)
			continue;
		row.span = draft_add_text(draft, subject.name);
		row.outermost = draft_add_text(draft, subject.outermost);
		row.waker = draft_add_text(draft, subject.waker);
		row.convoy_threads = (uint32_t)figures[WAIT_CONVOY];
		row.convoy_ns = (figures[WAIT_CONVOY] >> 32) * NS_PER_US;
		figure_set_copy_counted(&wait_figure_set, &row, figures);
		draft_add_row(draft, SNAPSHOT_WAITS, &row);
	}
}

void causes_add_waits(struct draft *draft, const struct analyzer *analyzer,
		      const struct tally *tally)
{
	struct buffer deltas = {0};
	struct tally ongoing = {0};

	waits_describe_ongoing(analyzer, &deltas);
	draft->failed |= deltas.failed || tally_add(&ongoing, &deltas);

	struct ranked_row *ended = tally_rank(tally, DELTA_WAIT, wait_total_ns);
	struct ranked_row *unended = tally_rank(&ongoing, DELTA_WAIT, wait_total_ns);

	draft->failed |= !ended || !unended;
	add_waits(draft, analyzer, ended, true);
	add_waits(draft, analyzer, unended, true);
	add_waits(draft, analyzer, ended, false);
	free(ended);
	free(unended);
	tally_finish(&ongoing);
	buffer_finish(&deltas);
}
