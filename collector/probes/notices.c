#include "collector/probes/notices.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/units.h"
#include "collector/probes/places.h"

/* Figures hold few notices. So after this many of one kind, one more stands for all the rest. */
#define NAMED_MAX 3

static const char *const for_the_rest[SITE_NOTICES] = {
	[SITE_NOTICE_COST] = "the probes' own cost is a large part of other spans too",
	[SITE_NOTICE_TAIL_CALL] = "the times of other functions leave out tail calls too",
	[SITE_NOTICE_UNWOUND] = "the totals of other functions have abandoned calls too",
};

static bool most_are_costly(const struct site_tally *tally)
{
	return 2 * tally->costly_spans > tally->spans;
}

static bool is_due(enum site_notice notice, const struct site_tally *tally)
{
	if (notice == SITE_NOTICE_TAIL_CALL)
		return tally->has_tail_call;
	if (notice == SITE_NOTICE_UNWOUND)
		return tally->has_unwound;
	return most_are_costly(tally) || cost_is_large(tally->cost_ns, tally->total_ns);
}

static void describe(enum site_notice notice, const char *name, const struct site_tally *tally,
		     char *text, size_t size)
{
	if (notice == SITE_NOTICE_COST)
		snprintf(text, size,
			 "%s: the probes' own cost, about %s per span, is a large part of %s, "
			 "judging by the first %" PRIu64,
			 name, units_duration(tally->cost_ns / tally->spans).text,
			 most_are_costly(tally) ? "most spans" : "the total", tally->spans);
	else if (notice == SITE_NOTICE_TAIL_CALL)
		snprintf(text, size,
			 "%s: its times leave out tail calls: a span stops where it jumps to "
			 "another function",
			 name);
	else
		snprintf(text, size,
			 "%s: its total may be too high: a call that ends with an exception or "
			 "longjmp is timed until its thread next leaves the CPU or hits a probe",
			 name);
}

void site_notices_give(struct site_notices *notices, struct matcher *matcher,
		       const struct buffer *sites)
{
	for (size_t i = 0; i < BUFFER_COUNT(sites, struct probe_site); i++) {
		const struct probe_site *site = &BUFFER_ITEMS(sites, struct probe_site)[i];
		char text[sizeof(site->name) + 200];

		for (enum site_notice notice = 0; notice < SITE_NOTICES; notice++) {
			if (notices->is_given[i][notice] || notices->count[notice] > NAMED_MAX ||
			    !is_due(notice, &matcher->tallies[i]))
				continue;
			notices->is_given[i][notice] = true;
			describe(notice, site->name, &matcher->tallies[i], text, sizeof(text));
			matcher_add_notice(matcher, notices->count[notice]++ < NAMED_MAX
							    ? text
							    : for_the_rest[notice]);
		}
	}
}
