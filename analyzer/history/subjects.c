/* Shows the deltas, and what their keys stand for, to code outside the analyzer. */
#include "analyzer/gc/gc.h"
#include "analyzer/threads/waits.h"

const struct tally *analyzer_totals(const struct analyzer *analyzer)
{
	return &analyzer->totals;
}

const struct buffer *analyzer_bucket_deltas(const struct analyzer *analyzer, size_t bucket)
{
	const struct period *history = analyzer->history;

	return history && bucket < period_bucket_count(history)
		       ? &period_bucket(history, bucket)->deltas
		       : NULL;
}

static struct delta_subject describe_label(const struct names *labels, uint64_t index)
{
	const struct label *label = (struct label *)names_at(labels, index);

	return (struct delta_subject){
		.name = label->name.text,
		.category = label->name.category,
		.has_states = label->has_states,
		.has_threads = label->has_threads,
		.open = label->open[false] + label->open[true],
	};
}

static struct delta_subject describe_wait(const struct analyzer *analyzer, struct wait_key key)
{
	struct delta_subject subject = {.wait = {.in_span = key.label != 0,
						 .reason = key.reason,
						 .waker_kind = min_u64(key.waker, WAKER_NAMED)}};

	if (key.label)
		subject.name = names_at(&analyzer->labels, key.label - 1)->text;
	if (key.outermost)
		subject.outermost = names_at(&analyzer->labels, key.outermost - 1)->text;
	if (key.waker >= WAKER_NAMED)
		subject.waker = names_at(&analyzer->waits.wakers, key.waker - WAKER_NAMED)->text;
	return subject;
}

struct delta_subject analyzer_describe_key(const struct analyzer *analyzer, enum delta_kind kind,
					   uint64_t key)
{
	switch (kind) {
	case DELTA_SPAN:
		return describe_label(&analyzer->labels, key);
	case DELTA_WAIT:
		return describe_wait(analyzer, wait_key_unpack(key));
	case DELTA_CAP:
		return (struct delta_subject){.added_ns = caps_at(analyzer, key + 1)->added_ns};
	case DELTA_COUNTER:
		return (struct delta_subject){
			names_at(&analyzer->gauges[GAUGE_COUNTER], key)->text,
			.places = ((struct gauge *)names_at(&analyzer->gauges[GAUGE_COUNTER], key))
					  ->places};
	case DELTA_MARK:
		return (struct delta_subject){names_at(&analyzer->gauges[GAUGE_MARK], key)->text};
	default:
		return (struct delta_subject){0};
	}
}
