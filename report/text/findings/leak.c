#include "report/text/findings/sentences.h"

#include "report/text/thread_groups.h"

static struct units describe_amount(const struct trend_row *trend, double amount)
{
	uint64_t whole = amount > 0 && amount < 1e18 ? (uint64_t)amount : 0;

	return trend->kind == TREND_THREADS ? units_exact(whole) : units_bytes(whole);
}

/* "`poller` (650 threads, blocked on STM, forked in `request`)". */
static struct phrase describe_group(const struct snapshot *snapshot,
				    const struct thread_group_row *group)
{
	const char *label = snapshot_text(snapshot, group->label);
	const char *span = snapshot_text(snapshot, group->forked_in);
	struct phrase details = phrase("%s%s", group->is_estimate ? "about " : "",
				       describe_many(group->count, "thread").text);

	phrase_append(&details, ", ", describe_group_state(group).text);
	phrase_append(&details, ", ", *span ? phrase("forked in `%s`", span).text : "");
	return phrase("%s (%s)", *label ? phrase("`%s`", label).text : "threads with no label",
		      details.text);
}

/* How to get a heap profile from this program. */
static const char *describe_census(const struct snapshot *snapshot)
{
	const struct rts_setup *setup = &snapshot->setup;

	if (snapshot->profile.sample_count || setup->choices & GC_CHOSE_CENSUS)
		return "";
	if (snapshot->gc.nonmoving_cycles.count || setup->choices & GC_CHOSE_COLLECTOR)
		return " To see which types grow, take a heap profile with the copying collector.";
	if (setup->rtsopts == RTSOPTS_UNKNOWN || snapshot_count(snapshot, SNAPSHOT_MEMBERS))
		return " To see which types grow, take a heap profile, such as with "
		       "`-with-rtsopts=-hT`.";
	if (setup->rtsopts == RTSOPTS_ALL || setup->rtsopts == RTSOPTS_IGNORE)
		return " Set EVTAP_HEAP=1 to see which types grow.";
	return " To see which types grow, link the program with `-with-rtsopts=-hT`.";
}

struct phrase describe_leak(const struct snapshot *snapshot, const struct symptom *symptom)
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
	if (symptom->group)
		text = phrase("%s, led by %s", text.text,
			      describe_group(snapshot, symptom->group).text);
	return phrase("%s. It went from %s to %s in %s.%s", text.text,
		      describe_amount(trend, trend->first).text,
		      describe_amount(trend, trend->latest).text,
		      units_duration(trend->end_ns - trend->start_ns).text,
		      trend->kind == TREND_LIVE ? describe_census(snapshot) : "");
}
