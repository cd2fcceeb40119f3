#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "cli/command.h"
#include "cli/report/files.h"
#include "cli/target/merged.h"
#include "cli/target/sampling.h"
#include "report/profile/profile.h"
#include "report/text/describe.h"

#define FUNCTIONS_ON_A_SCREEN 12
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

typedef int profile_writer(FILE *out, const struct stack_profile *profile);

/* By their options. */
static profile_writer *const writers[] = {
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
			return complain_of_usage(invocation->command,
						 "--%s cannot be used with --%s", chosen, name);
		chosen = invocation->options[i] ? name : chosen;
	}
	if (invocation->options[OPTION_PPROF] && is_terminal(invocation->options[OPTION_OUTPUT]))
		return complain_of_usage(
			invocation->command,
			"--pprof writes binary data, which a terminal cannot show; give -o FILE");
	return STATUS_DONE;
}

/* NULL for text. */
static profile_writer *find_writer(const struct invocation *invocation)
{
	for (size_t i = 0; i < ARRAY_SIZE(writers); i++) {
		if (invocation->options[i])
			return writers[i];
	}
	return NULL;
}

static int write_profile(FILE *out, void *context)
{
	const struct profile_job *job = context;
	profile_writer *writer = find_writer(job->invocation);
	const size_t most = job->invocation->options[OPTION_ALL] ? SIZE_MAX : FUNCTIONS_ON_A_SCREEN;

	return writer ? writer(out, &job->profile)
		      : stack_profile_write_text(out, &job->profile, most);
}

static int explain_no_samples(const struct target *target, const struct snapshot *snapshot)
{
	if (target->kind->live)
		return complain("%s gave no stack samples in %s. Samples are taken only while it "
				"uses the CPU: give it some work, or wait longer with --for",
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

/* For output that has no place for them. target_judge() tells of a cut and of damage. */
static void say_warnings(const struct snapshot *snapshot)
{
	struct phrase warning;

	for (size_t cursor = 0; !(snapshot->flags & (SNAPSHOT_CUT | SNAPSHOT_DAMAGED)) &&
				describe_warning(snapshot, &cursor, &warning);)
		complain("%s", warning.text);
}

static int write_output(struct profile_job *job, struct target *target)
{
	const char *path = job->invocation->options[OPTION_OUTPUT] ?: "-";
	const struct input of_no_file = {0};

	for (size_t i = 0; strcmp(path, "-") != 0 && target_part(target, i); i++) {
		const struct input *input = target_part(target, i)->input;

		if (input && input_is_at(input, path))
			return complain("%s is being read: write to another file", path);
	}
	/* What is made from a process or from several logs is for its owner alone. */
	return output_write(path, target->input ?: &of_no_file, "", write_profile, job);
}

static int report(const struct invocation *invocation, struct target *target,
		  const struct snapshot *snapshot)
{
	struct profile_job job = {invocation};
	const char *span = invocation->options[OPTION_SPAN];
	int status = finish_output(stack_profile_init(&job.profile, snapshot, span));

	if (!snapshot->functions.samples || find_writer(invocation))
		say_warnings(snapshot);
	if (!status && !snapshot->functions.samples)
		status = explain_no_samples(target, snapshot);
	if (!status && span && !job.profile.stacks.size)
		status = explain_no_span(target, snapshot, span);
	if (!status)
		status = write_output(&job, target);
	stack_profile_finish(&job.profile);
	return status;
}

static int profile_run(const struct invocation *invocation)
{
	struct snapshot *snapshot = NULL;
	struct target *target = NULL;
	struct sampling_plan plan = {invocation, OPTION_CHILDREN, OPTION_RANGE};
	int status = check_format(invocation);

	if (!status)
		status = invocation_duration(invocation, OPTION_FOR, &plan.length_ns);
	if (!status)
		status = target_sample(&plan, &target, &snapshot);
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
	.summary = "show which functions use the CPU, or export their stacks",
	.synopsis = "TARGET... [OPTIONS]",
	.details = "Prints the functions that appear most often in stack samples. Self time is the "
		   "CPU time in a function's own code. Total time includes the functions that it "
		   "called.\n\n"
		   "A traced GHC program takes samples all the time, so its profile covers its "
		   "whole run. Any other process is sampled for the next 10s. Sampling a process "
		   "that is not traced needs root. evtap also reads the samples of +RTS -p -l and "
		   "of ghc-stack-profiler in a log, and the file of +RTS -pj. Several targets are "
		   "added up.\n\n" TARGET_HELP,
	.examples = "  evtap profile name:service\n"
		    "  evtap profile 4242 --span 'GET /report' --for 30s\n"
		    "  evtap profile service.eventlog --folded | flamegraph.pl > flame.svg\n"
		    "  evtap profile 4242 --pprof -o cpu.pb && go tool pprof -top cpu.pb\n"
		    "  evtap profile program.prof --speedscope -o program.json\n",
	.options[OPTION_JSON] = {"json", "print every function as JSON, with times in nanoseconds"},
	.options[OPTION_FOLDED] = {"folded", "write folded stacks, the input of flame graph tools"},
	.options[OPTION_PPROF] = {"pprof", "write a profile for pprof, with spans as labels"},
	.options[OPTION_SPEEDSCOPE] = {"speedscope", "write a profile for speedscope"},
	.options[OPTION_OUTPUT] = {"output", "write to FILE (default: stdout)", "FILE", 'o'},
	.options[OPTION_SPAN] = {"span", "use only the samples that were taken inside this span",
				 "NAME"},
	.options[OPTION_FOR] = {"for", FOR_HELP, "TIME"},
	.options[OPTION_ALL] = {"all", "list every function, not only the top 12"},
	.options[OPTION_CHILDREN] = CHILDREN_OPTION,
	RANGE_OPTIONS(OPTION_RANGE),
	.required_operand = "TARGET",
	.max_operands = INT_MAX,
	.names_code = true,
	.run = profile_run,
};
