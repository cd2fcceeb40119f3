/*
 * Finds the functions whose own time grew, beyond the noise of sampling and beyond what happened to
 * the rest of the program. They do not count towards the gate.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/text.h"
#include "cli/diff/sample.h"
#include "snapshot/stack_tally.h"

#define FALSE_ALARMS 0.001 /* the chance that noise alone names any function */
#define LEAST_RATIO 1.1
#define MOST_SET_APART 100
#define MOST_SHOWN 10

static const struct figure self_time = {.unit = FIGURE_NS};

/* Of all the runs of a side. The time is the mean for a run. */
struct sampled {
	double samples, ns;
};

struct growth_candidate {
	uint64_t key;
	const char *name;
	struct sampled sides[SIDES];
	bool is_set_apart;
};

struct function_search {
	struct comparison *comparison;
	struct map builds[SIDES];     /* the ids of those that have unnamed code */
	struct buffer candidates;     /* of struct growth_candidate */
	struct map places;            /* in `candidates`, plus 1 */
	struct sampled all[SIDES];    /* with the hidden */
	struct sampled hidden[SIDES]; /* in code that the other side cannot name in the same way */
	struct sampled rest[SIDES];   /* of the candidates that are not set apart */
	bool failed;
};

/* Of the text as it is shown: JSON does not keep bytes that are not UTF-8. */
static uint64_t hash_shown(const char *text)
{
	char shown[4 * FUNCTION_TEXT_MAX + 1] = "";
	FILE *out = fmemopen(shown, sizeof(shown) - 1, "w");
	uint64_t hash = 1;

	if (out) {
		text_write(out, text, TEXT_TERMINAL);
		fclose(out);
	}
	for (const char *at = shown; *at; at++)
		hash = hash_mix(hash + (uint8_t)*at);
	return hash;
}

static const struct share_row *shares_of(const struct snapshot *snapshot, size_t *count)
{
	return snapshot_range(snapshot, SNAPSHOT_SHARES, snapshot->functions.rows, count);
}

static void note_builds(struct function_search *search, enum side side,
			const struct snapshot *snapshot)
{
	size_t count;

	for (const struct share_row *row = shares_of(snapshot, &count); count--; row++) {
		const char *id = snapshot_text(
			snapshot, snapshot_function(snapshot, row->function)->build_id);

		if (*id)
			search->failed |= !map_put(&search->builds[side], hash_shown(id), search);
	}
}

/* 0 if it cannot be compared. An address means something only within one build. */
static uint64_t key_of(const struct function_search *search, const struct snapshot *snapshot,
		       const struct function_row *function)
{
	const char *name = snapshot_text(snapshot, function->name);

	for (enum frame_note note = 0; note < FRAME_NOTES; note++) {
		if (note != NOTE_GC && note != NOTE_RUNTIME &&
		    !strcmp(name, frame_note_names[note]))
			return 0;
	}
	if (!(function->flags & FUNCTION_UNNAMED))
		return hash_shown(name);

	const uint64_t build = hash_shown(snapshot_text(snapshot, function->build_id));

	/* The program may have been renamed, so only the offset counts. */
	return map_get(&search->builds[OLD], build) && map_get(&search->builds[NEW], build)
		       ? hash_mix(build) ^ hash_shown(strrchr(name, '+') ?: name)
		       : 0;
}

static struct growth_candidate *get_candidate(struct function_search *search, uint64_t key,
					      const char *name)
{
	size_t place = (uintptr_t)map_get(&search->places, key);

	if (!place) {
		if (!buffer_append(&search->candidates, &(struct growth_candidate){key, name},
				   sizeof(struct growth_candidate)))
			return NULL;
		place = BUFFER_COUNT(&search->candidates, struct growth_candidate);
		search->failed |= !map_put(&search->places, key, (void *)place);
	}
	return BUFFER_ITEMS(&search->candidates, struct growth_candidate) + place - 1;
}

static void add_sampled(struct sampled *sum, struct sampled part)
{
	sum->samples += part.samples;
	sum->ns += part.ns;
}

static void add_run(struct function_search *search, enum side side, const struct compared_run *run)
{
	const struct snapshot *snapshot = run->snapshot;
	size_t count;

	for (const struct share_row *row = shares_of(snapshot, &count); count--; row++) {
		if (!row->self_samples || !row->self_ns)
			continue;

		const struct function_row *function = snapshot_function(snapshot, row->function);
		const uint64_t key = key_of(search, snapshot, function);
		struct growth_candidate *candidate =
			key ? get_candidate(search, key, snapshot_text(snapshot, function->name))
			    : NULL;
		const struct sampled part = {
			(double)row->self_samples,
			(double)comparison_scale(search->comparison, run, row->self_ns) /
				(double)search->comparison->sides[side].count};

		add_sampled(&search->all[side], part);
		add_sampled(candidate ? &search->rest[side] : &search->hidden[side], part);
		if (candidate)
			add_sampled(&candidate->sides[side], part);
	}
}

static double log_term(double count, double expected)
{
	return count > 0 ? count * log(count / expected) : 0;
}

/*
 * Evidence that the time on side `more` is over LEAST_RATIO times that on the other. Were it not,
 * Chernoff's bound puts the chance of such counts below exp(-evidence).
 */
static double evidence_of_time(const struct function_search *search,
			       const struct sampled sides[SIDES], enum side more)
{
	const double count = sides[OLD].samples + sides[NEW].samples;
	double rates[SIDES], evidence = 0;

	if (sides[more].ns <= LEAST_RATIO * sides[!more].ns)
		return 0;
	for (enum side side = OLD; side < SIDES; side++) {
		const struct sampled *known =
			sides[side].ns > 0 ? &sides[side] : &search->all[side];

		rates[side] = (side == more ? LEAST_RATIO : 1) * known->samples / known->ns;
	}
	for (enum side side = OLD; side < SIDES; side++)
		evidence += log_term(sides[side].samples,
				     count * rates[side] / (rates[OLD] + rates[NEW]));
	return evidence;
}

/* The same for its share of the samples, beside the rest: half of the G statistic. */
static double evidence_of_share(const struct function_search *search,
				const struct growth_candidate *candidate, enum side more)
{
	const struct sampled *own = candidate->sides, *rest = search->rest;
	const double share =
		(own[OLD].samples + own[NEW].samples) / (rest[OLD].samples + rest[NEW].samples);
	double others[SIDES], evidence = 0;

	for (enum side side = OLD; side < SIDES; side++) {
		others[side] = rest[side].samples - own[side].samples;
		evidence += log_term(own[side].samples, share * rest[side].samples) +
			    log_term(others[side], (1 - share) * rest[side].samples);
	}
	return own[more].samples * others[!more] > LEAST_RATIO * own[!more].samples * others[more]
		       ? evidence
		       : 0;
}

static enum side larger_side(const struct growth_candidate *candidate)
{
	return candidate->sides[NEW].ns > candidate->sides[OLD].ns ? NEW : OLD;
}

/* The function that differs most from the rest, if its own time changed too. May be NULL. */
static struct growth_candidate *find_outlier(const struct function_search *search)
{
	const size_t count = BUFFER_COUNT(&search->candidates, struct growth_candidate);
	const double needed = log((double)count / FALSE_ALARMS);
	struct growth_candidate *outlier = NULL;
	double most = needed;

	buffer_for_each (struct growth_candidate, candidate, &search->candidates) {
		struct sampled sides[SIDES] = {candidate->sides[OLD], candidate->sides[NEW]};
		const enum side more = larger_side(candidate);

		/* Where it was not seen, it may be all of the code that has no name. */
		if (!sides[!more].samples)
			sides[!more] = search->hidden[!more];
		if (candidate->is_set_apart || evidence_of_time(search, sides, more) < needed)
			continue;

		const double evidence = evidence_of_share(search, candidate, more);

		if (evidence > most) {
			most = evidence;
			outlier = candidate;
		}
	}
	return outlier;
}

static uint64_t self_ns_in(const struct function_search *search, const struct snapshot *snapshot,
			   uint64_t key)
{
	uint64_t ns = 0;
	size_t count;

	for (const struct share_row *row = shares_of(snapshot, &count); count--; row++) {
		if (row->self_ns &&
		    key_of(search, snapshot, snapshot_function(snapshot, row->function)) == key)
			ns += row->self_ns;
	}
	return ns;
}

/* With several runs, the rise must also pass their spread. */
static void report(const struct function_search *search, const struct growth_candidate *candidate)
{
	struct comparison *comparison = search->comparison;
	struct function_pair pair = {candidate->name, {&self_time}};
	struct sample samples[SIDES] = {0};

	for (enum side side = OLD; side < SIDES; side++) {
		for_each_run (run, &comparison->sides[side])
			sample_add(&samples[side],
				   comparison_scale(
					   comparison, run,
					   self_ns_in(search, run->snapshot, candidate->key)));
		pair.change.values[side] = sample_median(&samples[side]);
		pair.samples[side] = (uint64_t)fmin(candidate->sides[side].samples, 0x1p63);
	}
	if ((double)pair.change.values[NEW] >
	    (double)pair.change.values[OLD] + sample_spread(samples))
		buffer_append(&comparison->functions, &pair, sizeof(pair));
}

static int order_pairs(const void *first, const void *second)
{
	const struct function_pair *a = first, *b = second;
	const uint64_t a_size = change_size(&a->change), b_size = change_size(&b->change);

	return a_size != b_size ? (a_size < b_size ? 1 : -1) : strcmp(a->name, b->name);
}

static void set_outliers_apart(struct function_search *search)
{
	struct growth_candidate *outlier;

	for (size_t i = 0; i < MOST_SET_APART && (outlier = find_outlier(search)); i++) {
		outlier->is_set_apart = true;
		for (enum side side = OLD; side < SIDES; side++) {
			search->rest[side].samples -= outlier->sides[side].samples;
			search->rest[side].ns -= outlier->sides[side].ns;
		}
		if (larger_side(outlier) == NEW)
			report(search, outlier);
	}
}

static void conclude(const struct function_search *search)
{
	struct comparison *comparison = search->comparison;
	struct sampled rest[SIDES] = {search->rest[OLD], search->rest[NEW]};

	buffer_sort(&comparison->functions, sizeof(struct function_pair), order_pairs);
	comparison->functions.size =
		min_u64(comparison->functions.size, MOST_SHOWN * sizeof(struct function_pair));
	comparison->functions.failed |= search->failed || search->candidates.failed;
	for (enum side side = OLD; side < SIDES; side++) {
		add_sampled(&rest[side], search->hidden[side]);
		comparison->other_functions.values[side] =
			(uint64_t)fmin(fmax(round(rest[side].ns), 0), 0x1p63);
	}
	comparison->other_functions.figure = &self_time;
	comparison->others_grew = evidence_of_time(search, rest, NEW) > -log(FALSE_ALARMS);
}

void comparison_pair_functions(struct comparison *comparison)
{
	struct function_search search = {comparison};
	bool all_have_samples = true;

	for (enum side side = OLD; side < SIDES; side++) {
		for_each_run (run, &comparison->sides[side]) {
			all_have_samples &= run->snapshot->functions.rows.count > 0;
			note_builds(&search, side, run->snapshot);
		}
	}
	for (enum side side = OLD; all_have_samples && side < SIDES; side++) {
		for_each_run (run, &comparison->sides[side])
			add_run(&search, side, run);
	}
	if (search.all[OLD].ns > 0 && search.all[NEW].ns > 0) {
		set_outliers_apart(&search);
		conclude(&search);
	}
	for (enum side side = OLD; side < SIDES; side++)
		map_finish(&search.builds[side]);
	map_finish(&search.places);
	buffer_finish(&search.candidates);
}
