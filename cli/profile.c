#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/report/files.h"
#include "cli/target/local.h"
#include "cli/target/merged.h"
#include "cli/target/stream.h"
#include "live/socket/client.h"
#include "report/profile/profile.h"
#include "report/text/describe.h"

#define DEFAULT_PERIOD_NS (10 * NS_PER_S)
#define FUNCTIONS_ON_A_SCREEN 15
#define SPANS_LISTED 10

enum {
	OPTION_JSON,
	OPTION_FOLDED,
	OPTION_PPROF,
	OPTION_SPEEDSCOPE,
	OPTION_OUTPUT,
	OPTION_SPAN,
	OPTION_FOR,
	OPTION_ALL,
	OPTION_CHILDREN,
	OPTION_RANGE,
};

/* By their options. */
static int (*const writers[])(FILE *out, const struct stack_profile *profile) = {
	[OPTION_JSON] = stack_profile_write_json,
	[OPTION_FOLDED] = stack_profile_write_folded,
	[OPTION_PPROF] = stack_profile_write_pprof,
	[OPTION_SPEEDSCOPE] = stack_profile_write_speedscope,
};

struct profile_job {
	const struct invocation *invocation;
	struct stack_profile profile;
};

/* `path` is as given to -o, or NULL. */
static bool is_terminal(const char *path)
{
	struct stat status;

	if (!path || !strcmp(path, "-"))
		return isatty(STDOUT_FILENO);
	if (stat(path, &status) || !S_ISCHR(status.st_mode))
		return false;

	const int fd = open(path, O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
	const bool is = isatty(fd);

	if (fd >= 0)
		close(fd);
	return is;
}

static int check_format(const struct invocation *invocation)
{
	const char *chosen = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(writers); i++) {
		const char *name = invocation->command->options[i].name;

		if (invocation->options[i] && chosen)
			return complain_of_usage(invocation->command, "--%s does not go with --%s",
						 chosen, name);
		chosen = invocation->options[i] ? name : chosen;
	}
	if (invocation->options[OPTION_PPROF] && is_terminal(invocation->options[OPTION_OUTPUT]))
		return complain_of_usage(invocation->command,
					 "--pprof is binary, and not for a terminal: give -o FILE");
	return STATUS_DONE;
}

static int write_profile(FILE *out, void *context)
{
	const struct profile_job *job = context;
	const char *const *options = job->invocation->options;

	for (size_t i = 0; i < ARRAY_SIZE(writers); i++) {
		if (options[i])
			return writers[i](out, &job->profile);
	}
	return stack_profile_write_text(out, &job->profile,
					options[OPTION_ALL] ? SIZE_MAX : FUNCTIONS_ON_A_SCREEN);
}

/* Whether it is a traced process that takes samples only when it is asked to. */
static bool samples_on_request(struct target *part)
{
	struct buffer settings = {0};
	struct snapshot *totals = NULL;
	bool is_off = false, is_auto = false;

	if (!part->client ||
	    client_settings(part->client, &(struct buffer){0}, TARGET_TIMEOUT_MS, &settings))
		settings.size = 0;
	for (size_t at = 0; at < settings.size; at += strlen((char *)settings.bytes + at) + 1) {
		is_off |= !strcmp((char *)settings.bytes + at, "sample=off");
		is_auto |= !strcmp((char *)settings.bytes + at, "sample=auto");
	}
	if (is_auto && !part->kind->snapshot(part, SCOPE_TOTALS, TARGET_TIMEOUT_MS, &totals))
		is_off = !*snapshot_text(totals, totals->rts) ||
			 (part->pid && target_is_local(part));
	free(totals);
	buffer_finish(&settings);
	return is_off;
}

static int measure(struct target *target, uint64_t length_ns, struct snapshot **out)
{
	bool must_ask = false;

	for (size_t i = 0; target_part(target, i); i++) {
		target_part(target, i)->samples_in_period = true;
		must_ask = must_ask || samples_on_request(target_part(target, i));
	}
	if (must_ask) {
		length_ns = length_ns ?: DEFAULT_PERIOD_NS;
		complain("sampling %s for %s", target->name, units_duration(length_ns).text);
	}
	return target_measure(target, SCOPE_TOTALS, length_ns, out);
}

static int explain_no_samples(const struct target *target, const struct snapshot *snapshot)
{
	struct phrase warning;

	for (size_t cursor = 0; describe_warning(snapshot, &cursor, &warning);)
		complain("%s", warning.text);
	if (target->kind->live)
		return complain("%s gave no stack samples in %s. They are taken only while it uses "
				"the CPU: give it work, or wait longer with --for",
				target->name, units_duration(snapshot_length_ns(snapshot)).text);
	return complain("%s has no stack samples. Record some with 'evtap run --sample --record "
			"FILE -- CMD', or run a profiled build with +RTS -p -l",
			target->name);
}

static int explain_no_span(const struct target *target, const struct snapshot *snapshot,
			   const char *name)
{
	size_t count = 0;

	complain("%s has no stack samples in a span named '%s'", target->name, name);
	snapshot_for_each (struct span_row, span, snapshot, SNAPSHOT_SPANS) {
		if (span->functions.samples && count++ < SPANS_LISTED)
			complain("'%s' has %s", snapshot_text(snapshot, span->name),
				 describe_many(span->functions.samples, "sample").text);
	}
	if (count > SPANS_LISTED)
		complain("'evtap totals --all' lists the other spans");
	return count ? STATUS_FAILED : complain("none of its samples is inside a span");
}

static int report(const struct invocation *invocation, struct target *target,
		  const struct snapshot *snapshot)
{
	struct profile_job job = {invocation};
	const char *span = invocation->options[OPTION_SPAN];
	int status = finish_output(stack_profile_init(&job.profile, snapshot, span));

	if (!status && !snapshot->functions.samples)
		status = explain_no_samples(target, snapshot);
	if (!status && span && !job.profile.stacks.size)
		status = explain_no_span(target, snapshot, span);
	if (!status)
		status = output_write(invocation->options[OPTION_OUTPUT] ?: "-",
				      target_part(target, 0)->input, "", write_profile, &job);
	stack_profile_finish(&job.profile);
	return status;
}

static int profile_run(const struct invocation *invocation)
{
	struct snapshot *snapshot = NULL;
	struct target *target = NULL;
	uint64_t length_ns = 0;
	int status =
		check_format(invocation) ?: invocation_duration(invocation, OPTION_FOR, &length_ns);

	target_plan_streams(length_ns);
	target_plan_figures_only();
	if (!status)
		status = target_open_merged(
			invocation->operands, invocation->operand_count,
			&(struct group_opts){invocation->options[OPTION_CHILDREN], .single = true,
					     .samples_suffice = true},
			&target);
	if (!status)
		status = target_read_range(target, invocation, OPTION_RANGE);
	if (!status)
		status = measure(target, length_ns, &snapshot);
	if (!status) {
		const int reported = report(invocation, target, snapshot);

		status = target_judge(target, snapshot);
		status = reported ?: status;
	}
	free(snapshot);
	target_destroy(target);
	return status;
}

const struct command profile_command = {
	.name = "profile",
	.summary = "print the functions that use the CPU, or write their stacks",
	.synopsis = "TARGET... [--span NAME] [--for TIME] [--folded | --pprof | --speedscope] "
		    "[-o FILE] [OPTIONS]",
	.details =
		"Prints the functions that stack samples found most often. Self is the CPU time\n"
		"in a function's own code, and total adds what it called. A process that takes\n"
		"samples, as a GHC program does, gives those since its start. Any other is\n"
		"sampled for 10s. Several targets are added up.\n\n" TARGET_HELP,
	.examples = "  evtap profile name:service\n"
		    "  evtap profile 4242 --span 'GET /report' --for 30s\n"
		    "  evtap profile service.eventlog --folded | flamegraph.pl > flame.svg\n"
		    "  evtap profile 4242 --pprof -o cpu.pb && go tool pprof -top cpu.pb\n"
		    "  evtap profile program.prof --speedscope -o program.json\n",
	.options[OPTION_JSON] = {"json", "print every function as JSON, with times in nanoseconds"},
	.options[OPTION_FOLDED] = {"folded", "write folded stacks, for flame graph tools"},
	.options[OPTION_PPROF] = {"pprof", "write pprof's format, with spans as labels"},
	.options[OPTION_SPEEDSCOPE] = {"speedscope", "write speedscope's format"},
	.options[OPTION_OUTPUT] = {"output", "write to this file, not to stdout", "FILE", 'o'},
	.options[OPTION_SPAN] = {"span", "keep only the stacks inside this span", "NAME"},
	.options[OPTION_FOR] = {"for", "wait so long, and cover only that period", "TIME"},
	.options[OPTION_ALL] = {"all", "list every function"},
	.options[OPTION_CHILDREN] = CHILDREN_OPTION,
	RANGE_OPTIONS(OPTION_RANGE),
	.required_operand = "TARGET",
	.max_operands = INT_MAX,
	.names_code = true,
	.run = profile_run,
};
