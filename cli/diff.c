#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/diff/gate.h"
#include "cli/input/input.h"
#include "cli/target/recording.h"

enum {
	OPTION_FAIL_OVER,
	OPTION_FLOOR,
	OPTION_STRICT,
	OPTION_PER,
	OPTION_BY,
	OPTION_JSON,
	OPTION_FOR,
};

/* The operands are OLD NEW, or else OLD... vs NEW... */
static int read_operands(const struct invocation *invocation, struct comparison *comparison)
{
	const struct command *command = invocation->command;
	const bool is_pair = invocation->operand_count == SIDES;
	struct run_group *group = &comparison->sides[OLD];
	int from_stdin = 0;

	for (char **word = invocation->operands; *word; word++) {
		if (!is_pair && !strcmp(*word, "vs") && group == &comparison->sides[OLD]) {
			group++;
			continue;
		}
		if (group->count == RUNS_MAX)
			return complain_of_usage(
				command, "diff takes at most %d old runs, and as many new ones",
				RUNS_MAX);
		group->runs[group->count++].name = *word;
		group += is_pair;
		from_stdin += !strcmp(*word, "-");
	}
	if (!comparison->sides[OLD].count || !comparison->sides[NEW].count)
		return complain_of_usage(command, "diff needs two files, OLD and NEW; for several "
						  "runs, write OLD... vs NEW...");
	return from_stdin > 1 ? complain_of_usage(command, "only one of the runs can be stdin")
			      : STATUS_DONE;
}

static int read_options(const struct invocation *invocation, struct comparison *comparison)
{
	const struct command *command = invocation->command;
	const char *text = invocation->options[OPTION_FAIL_OVER];
	const char *by = invocation->options[OPTION_BY];
	char *rest;

	if (text) {
		/* 0.1 could mean 10%, so the percent sign is required. */
		comparison->threshold_percent = strtod(text, &rest);
		if (rest == text || rest != text + strspn(text, "0123456789.") ||
		    strcmp(rest, "%") != 0)
			return invocation_refuse(invocation, OPTION_FAIL_OVER,
						 "a percentage, such as 10%%");
	}
	if (by && strcmp(by, "name") != 0 && strcmp(by, "detail") != 0)
		return complain_of_usage(command, "--by takes name or detail, not '%s'", by);
	comparison->is_strict = invocation->options[OPTION_STRICT];
	comparison->per = invocation->options[OPTION_PER];
	return invocation_duration(invocation, OPTION_FLOOR, &comparison->floor_ns);
}

static int read_log(const struct input *input, bool by_detail, struct snapshot **out)
{
	struct analyzer *analyzer;
	int status =
		input_analyze(input, &(struct analyzer_opts){.by_detail = by_detail}, &analyzer);

	if (!status && analyzer_snapshot(analyzer, SCOPE_TOTALS, out))
		status = complain("out of memory");
	analyzer_destroy(analyzer);
	return status;
}

static int read_run(const struct invocation *invocation, struct compared_run *run)
{
	const char *by = invocation->options[OPTION_BY];
	bool by_detail = by && !strcmp(by, "detail");
	struct snapshot *snapshot = NULL;
	struct input input;
	int status = target_open_input(run->name, INPUT_EVENTS | INPUT_TOTALS, invocation,
				       OPTION_FOR, &input);

	if (status)
		return status;
	run->name = input.name;
	if (input.kind != INPUT_TOTALS)
		status = read_log(&input, by_detail, &snapshot);
	else if (by_detail)
		status = complain(
			"%s has saved totals, which do not include details; give the trace itself",
			input.name);
	else
		status = saved_totals_read(&input, &snapshot);
	input_close(&input);
	run->snapshot = snapshot;
	return status;
}

static int count_work(struct compared_run *run, const char *per)
{
	const struct snapshot *snapshot = run->snapshot;

	snapshot_for_each (struct span_row, row, snapshot, SNAPSHOT_SPANS) {
		if (!strcmp(snapshot_text(snapshot, row->name), per) && row->count != FIGURE_NONE)
			run->work += row->count;
	}
	return run->work ? STATUS_DONE
			 : complain("--per: no span named '%s' ends in %s", per, run->name);
}

static int read_side(const struct invocation *invocation, struct run_group *group)
{
	const char *per = invocation->options[OPTION_PER];
	int status = STATUS_DONE;

	for (struct compared_run *run = group->runs; !status && run < group->runs + group->count;
	     run++) {
		status = read_run(invocation, run);
		if (!status && run->snapshot && per)
			status = count_work(run, per);
	}
	return status;
}

/* For a gate, lost events make a run partial too. */
static bool is_partial(const char *name, const struct snapshot *snapshot)
{
	input_judge(name, snapshot);
	if (snapshot->lost_events)
		complain("%s lost %" PRIu64 " events: its figures may be too low", name,
			 snapshot->lost_events);
	return !snapshot_is_complete(snapshot);
}

static int conclude(const struct comparison *comparison)
{
	bool partial = false;

	for (enum side side = OLD; side < SIDES; side++) {
		for_each_run (run, &comparison->sides[side])
			partial |= is_partial(run->name, run->snapshot);
	}
	if (comparison->threshold_percent >= 0 && !gate_has_enough(comparison) && !partial)
		return complain("--fail-over has nothing to check: %s and %s have no span or GC "
				"figure in common",
				comparison->sides[OLD].runs->name,
				comparison->sides[NEW].runs->name);
	if (comparison->over) {
		comparison_complain(comparison);
		return STATUS_OVER;
	}
	return partial ? STATUS_PARTIAL : STATUS_DONE;
}

static int diff_run(const struct invocation *invocation)
{
	struct comparison comparison = {.threshold_percent = -1};
	int status = read_operands(invocation, &comparison);

	if (!status)
		status = read_options(invocation, &comparison);
	for (enum side side = OLD; side < SIDES && !status; side++)
		status = read_side(invocation, &comparison.sides[side]);
	if (!status && comparison_make(&comparison))
		status = complain("out of memory");
	if (!status)
		status = finish_output(invocation->options[OPTION_JSON]
					       ? comparison_print_json(stdout, &comparison)
					       : comparison_print_text(stdout, &comparison));
	if (!status)
		status = conclude(&comparison);
	comparison_finish(&comparison);
	for (enum side side = OLD; side < SIDES; side++) {
		for_each_run (run, &comparison.sides[side])
			free((void *)run->snapshot);
	}
	return status;
}

const struct command diff_command = {
	.name = "diff",
	.summary = "compare two runs, and fail a CI job if the new one is slower",
	.synopsis = "OLD NEW [OPTIONS]",
	.details =
		"Lists what changed in spans, GC, allocation and functions, largest change "
		"first.\n\n"
		"OLD and NEW are each an eventlog, a Chrome trace or a folder of them, a running "
		"process, or a file with the output of 'evtap totals --json'. One of them may be - "
		"for stdin. To compare the medians of several runs, write OLD... vs NEW...\n\n"
		"--fail-over checks elapsed time, CPU time, each span's total and median, GC time, "
		"allocation and maximum residency. The exit status is 4 if one of them rose too "
		"much, after allowing for noise. Otherwise it is 3 if a run is incomplete, or else "
		"0.\n",
	.examples = "  evtap diff before.eventlog after.eventlog\n"
		    "  evtap diff baseline.json bench.eventlog --fail-over 10%\n"
		    "  evtap diff main/*.eventlog vs branch/*.eventlog --fail-over 5%\n"
		    "  evtap totals name:shop --json | evtap diff monday.json - --per request\n",
	.options[OPTION_FAIL_OVER] =
		{"fail-over",
		 "exit with status 4 if a checked figure rose by more than this, such as 10%",
		 "PERCENT"},
	.options[OPTION_FLOOR] = {"floor",
				  "with --fail-over, ignore a rise of less than TIME (default: "
				  "1ms, and 25ms for elapsed and CPU time)",
				  "TIME"},
	.options[OPTION_STRICT] =
		{"strict",
		 "with --fail-over, do not allow for noise, such as that of a busy machine"},
	.options[OPTION_PER] = {"per",
				"compare runs that did different amounts of work: scale NEW's "
				"totals as if it had run this span as often as OLD did",
				"SPAN"},
	.options[OPTION_BY] = {"by",
			       "match spans by 'name', or by 'detail', which adds the file or "
			       "function in a compiler's trace (default: name)",
			       "KEY"},
	.options[OPTION_JSON] = {"json", "print JSON, with times in nanoseconds"},
	FOR_OPTION(OPTION_FOR),
	.max_operands = INT_MAX,
	.names_code = true,
	.run = diff_run,
};
