#include "cli/target/sampling.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/target/local.h"
#include "cli/target/merged.h"
#include "cli/target/stream.h"
#include "live/socket/client.h"

#define DEFAULT_PERIOD_NS (10 * NS_PER_S)

/* So much CPU time with no sample means that the process cannot sample its busy threads. */
#define UNSAMPLED_CPU_NS (200 * NS_PER_MS)

enum sample_source {
	SAMPLES_KEPT, /* it has those since its start, if it has any */
	SAMPLES_ON_REQUEST,
	SAMPLES_FROM_OUTSIDE,
};

static bool has_word(const struct buffer *words, const char *word)
{
	for (size_t at = 0; at < words->size; at += strlen((char *)words->bytes + at) + 1) {
		if (!strcmp((char *)words->bytes + at, word))
			return true;
	}
	return false;
}

/* A process that does not answer is left for target_measure() to explain. */
static enum sample_source find_source(struct target *part)
{
	struct snapshot *totals = NULL;
	struct buffer settings = {0};

	if (part->pid && target_is_local(part))
		return SAMPLES_FROM_OUTSIDE;
	if (!part->pid || !part->kind->live ||
	    part->kind->snapshot(part, SCOPE_TOTALS, TARGET_TIMEOUT_MS, &totals))
		return SAMPLES_KEPT;

	const bool is_ghc = *snapshot_text(totals, totals->rts);
	const bool is_off =
		part->client &&
		!client_settings(part->client, &(struct buffer){0}, TARGET_TIMEOUT_MS, &settings) &&
		(has_word(&settings, "sample=off") ||
		 (!is_ghc && has_word(&settings, "sample=auto")));

	free(totals);
	buffer_finish(&settings);
	return is_off ? SAMPLES_ON_REQUEST : SAMPLES_KEPT;
}

static int open_and_measure(const struct sampling_plan *plan, bool from_outside,
			    struct target **target, struct snapshot **snapshot,
			    enum sample_source *source)
{
	const struct invocation *invocation = plan->invocation;
	const struct group_opts opts = {invocation->options[plan->children_option], .single = true,
					.samples_suffice = true, .from_outside = from_outside};
	uint64_t length_ns = plan->length_ns;
	int status =
		target_open_merged(invocation->operands, invocation->operand_count, &opts, target);

	if (status || (status = target_read_range(*target, invocation, plan->range_option)))
		return status;
	*source = SAMPLES_KEPT;
	for (size_t i = 0; target_part(*target, i); i++) {
		target_part(*target, i)->samples_in_period = true;
		*source = max_u64(*source, find_source(target_part(*target, i)));
	}
	if (*source != SAMPLES_KEPT) {
		length_ns = length_ns ?: DEFAULT_PERIOD_NS;
		complain("sampling %s for %s", (*target)->name, units_duration(length_ns).text);
	}
	return target_measure(*target, SCOPE_TOTALS, length_ns, snapshot);
}

static bool has_only_processes(struct target *target)
{
	for (size_t i = 0; target_part(target, i); i++) {
		if (!target_part(target, i)->pid || !target_part(target, i)->kind->live)
			return false;
	}
	return true;
}

int target_sample(const struct sampling_plan *plan, struct target **target,
		  struct snapshot **snapshot)
{
	enum sample_source source;

	target_plan_streams(plan->length_ns);
	target_plan_figures_only();

	const int status = open_and_measure(plan, false, target, snapshot, &source);

	if (status || (*snapshot)->functions.samples || source == SAMPLES_FROM_OUTSIDE ||
	    (*snapshot)->cpu_ns == FIGURE_NONE || (*snapshot)->cpu_ns < UNSAMPLED_CPU_NS ||
	    !has_only_processes(*target))
		return status;
	complain("%s used %s of CPU time and took no stack samples, so it is sampled from outside",
		 (*target)->name, units_duration((*snapshot)->cpu_ns).text);
	free(*snapshot);
	target_destroy(*target);
	*snapshot = NULL;
	*target = NULL;
	return open_and_measure(plan, true, target, snapshot, &source);
}
