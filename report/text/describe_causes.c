#include "report/text/describe_causes.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"

const char *describe_symptom_kind(enum symptom_kind kind)
{
	static const char *const names[SYMPTOM_KINDS] = {
		[SYMPTOM_STUCK] = "stuck",
		[SYMPTOM_SLOW] = "slow",
		[SYMPTOM_CONVOY] = "convoy",
		[SYMPTOM_LEAK] = "leak",
	};

	return names[kind];
}

static void append(struct phrase *list, const char *separator, const char *item)
{
	if (*item)
		*list = phrase("%s%s%s", list->text, *list->text ? separator : "", item);
}

struct units describe_moment(const struct snapshot *snapshot, uint64_t time_ns)
{
	if (snapshot->unix_ns_at_zero == FIGURE_NONE)
		return units_format("%.3fs", (double)time_ns / NS_PER_S);
	return units_format("%.12s", units_utc(snapshot->unix_ns_at_zero + time_ns, 3).text +
					     strlen("2027-01-31 "));
}

struct phrase describe_owner(const struct snapshot *snapshot, const struct instance_row *row)
{
	const struct thread_row thread = {row->thread, .native = row->native,
					  .label = row->thread_label};
	struct phrase owner = {""};

	if (row->thread != FIGURE_NONE)
		owner = describe_thread(snapshot, &thread);
	if (row->pid)
		append(&owner, " of ", phrase("pid %u", row->pid).text);
	return owner;
}

struct phrase describe_messages(const struct snapshot *snapshot, const struct instance_row *row)
{
	size_t count;
	const struct text_ref *messages =
		snapshot_range(snapshot, SNAPSHOT_MESSAGES, row->messages, &count);
	struct phrase list = {""};

	for (size_t i = 0; i < count; i++)
		append(&list, " | ", snapshot_text(snapshot, messages[i]));
	return list;
}

struct phrase describe_inner(const struct snapshot *snapshot, const struct instance_row *row)
{
	size_t count;
	const struct inner_row *inner =
		snapshot_range(snapshot, SNAPSHOT_INNER, row->inner, &count);
	struct phrase list = {""};

	for (size_t i = 0; i < count; i++) {
		append(&list, ", ",
		       phrase("%s %s", snapshot_text(snapshot, inner[i].name),
			      units_duration(inner[i].total_ns).text)
			       .text);
		if (inner[i].count > 1)
			append(&list, " ", phrase("(x%s)", units_exact(inner[i].count).text).text);
	}
	append(&list, ", ", row->more_inner ? "and others" : "");
	return list;
}

struct phrase describe_longest_wait(const struct snapshot *snapshot, const struct instance_row *row)
{
	bool ongoing = (row->roles & INSTANCE_OPEN) && row->waker == FIGURE_NONE;

	if (!row->longest_wait_ns)
		return (struct phrase){""};
	return phrase("%s (%s)%s%s", units_duration(row->longest_wait_ns).text,
		      describe_reason(row->wait_reason), ongoing ? "" : ", released by ",
		      ongoing ? "" : describe_waker(snapshot, row).text);
}

struct phrase describe_wait_place(const struct snapshot *snapshot, const struct wait_row *wait)
{
	const char *span = snapshot_text(snapshot, wait->span);
	const char *outermost = snapshot_text(snapshot, wait->outermost);

	if (!wait->in_span)
		return phrase(wait->waker_kind == WAKER_FOLDED ? "(others)" : "(no span)");
	return strcmp(span, outermost) != 0 ? phrase("%s > %s", outermost, span)
					    : phrase("%s", span);
}

/* The span that holds most of its time, and the parts of its split that count. */
static struct phrase describe_spending(const struct snapshot *snapshot,
				       const struct instance_row *row)
{
	static const char *const states[] = {"running", "runnable", "in GC", "blocked"};
	const uint64_t parts[] = {row->run_ns, row->runnable_ns, row->gc_ns, row->blocked_ns};
	size_t count;
	const struct inner_row *inner =
		snapshot_range(snapshot, SNAPSHOT_INNER, row->inner, &count);
	struct phrase list = {""};

	if (count && inner->total_ns >= row->duration_ns / 4)
		list = phrase("%s in `%s`", units_duration(inner->total_ns).text,
			      snapshot_text(snapshot, inner->name));
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (parts[i] != FIGURE_NONE && parts[i] >= row->duration_ns / 10)
			append(&list, ", ",
			       phrase("%s %s", units_percent(parts[i], row->duration_ns).text,
				      states[i])
				       .text);
	}
	if (row->longest_wait_ns >= row->duration_ns / 4)
		append(&list, "; ",
		       phrase("it waited %s", describe_longest_wait(snapshot, row).text).text);
	return list;
}

static struct phrase describe_outlier(const struct snapshot *snapshot,
				      const struct symptom *symptom)
{
	const struct instance_row *row = symptom->instance;
	struct phrase text = phrase("`%s`", snapshot_text(snapshot, symptom->span->name));

	if (row->subscript)
		append(&text, " ", phrase("%" PRId64, row->subscript).text);
	if (row->messages.count)
		append(&text, " ", phrase("(%s)", describe_messages(snapshot, row).text).text);
	text = phrase("%s %s %s", text.text,
		      symptom->kind == SYMPTOM_STUCK ? "is still open after" : "took",
		      units_duration(row->duration_ns).text);
	append(&text, ": ", describe_spending(snapshot, row).text);
	text = phrase("%s. It began at %s%s", text.text,
		      describe_moment(snapshot, row->start_ns).text,
		      snapshot->unix_ns_at_zero == FIGURE_NONE ? "" : " UTC");
	append(&text, " on ", describe_owner(snapshot, row).text);
	text = phrase("%s; the median is %s.", text.text,
		      units_duration(symptom->span->p50_ns).text);
	if (symptom->alike)
		text = phrase("%s %u more of the slowest stand%s out.", text.text, symptom->alike,
			      symptom->alike == 1 ? "s" : "");
	return text;
}

static struct units describe_amount(const struct trend_row *trend, double amount)
{
	uint64_t whole = amount > 0 && amount < 1e18 ? (uint64_t)amount : 0;

	return trend->kind == TREND_THREADS ? units_exact(whole) : units_bytes(whole);
}

static struct phrase describe_leak(const struct snapshot *snapshot, const struct symptom *symptom)
{
	const struct trend_row *trend = symptom->trend, *band = symptom->band;
	struct phrase text = phrase(trend->kind == TREND_LIVE      ? "Live data"
				    : trend->kind == TREND_THREADS ? "The number of threads"
								   : "Resident memory");

	if (trend->pid)
		text = phrase("%s of pid %u", text.text, trend->pid);
	text = phrase("%s grows by %s an hour", text.text,
		      describe_amount(trend, trend->per_hour).text);
	if (band)
		text = phrase("%s, led by `%s` (%s an hour)", text.text,
			      snapshot_text(snapshot, band->name),
			      describe_amount(band, band->per_hour).text);
	return phrase("%s. It went from %s to %s in %s.%s", text.text,
		      describe_amount(trend, trend->first).text,
		      describe_amount(trend, trend->latest).text,
		      units_duration(trend->end_ns - trend->start_ns).text,
		      trend->kind == TREND_LIVE && !snapshot->profile.sample_count
			      ? " Set EVTAP_HEAP=1 to see which types grow."
			      : "");
}

struct phrase describe_symptom(const struct snapshot *snapshot, const struct symptom *symptom)
{
	const struct wait_row *wait = symptom->wait;

	if (symptom->trend)
		return describe_leak(snapshot, symptom);
	if (symptom->instance)
		return describe_outlier(snapshot, symptom);
	return phrase("%s waited %s in `%s`, released by %s (%s; %s, %s in all).",
		      describe_many(wait->convoy_threads, "thread").text,
		      units_duration(wait->convoy_ns).text, snapshot_text(snapshot, wait->span),
		      wait->waker_kind == WAKER_NAMED
			      ? phrase("`%s`", describe_wakers(snapshot, wait)).text
			      : "a thread with no label",
		      describe_reason(wait->reason), describe_many(wait->count, "wait").text,
		      units_duration(wait->total_ns).text);
}
