#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/diff/compare.h"
#include "cli/input/input.h"
#include "cli/target/recording.h"

enum {
	OPTION_FAIL_OVER,
	OPTION_FLOOR,
	OPTION_PER,
	OPTION_BY,
	OPTION_JSON,
	OPTION_FOR,
};

static int read_options(const struct invocation *invocation, struct comparison *comparison)
{
	const struct command *command = invocation->command;
	const char *text = invocation->options[OPTION_FAIL_OVER];
	const char *by = invocation->options[OPTION_BY];
	char *rest;

	if (invocation->operand_count < SIDES)
		return complain_of_usage(command, "diff needs two files, OLD and NEW");
	if (!strcmp(invocation->operands[OLD], "-") && !strcmp(invocation->operands[NEW], "-"))
		return complain_of_usage(command, "only one of OLD and NEW can be stdin");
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

static int read_side(const struct invocation *invocation, const char *path, const char **name,
		     struct snapshot **out)
{
	const char *by = invocation->options[OPTION_BY];
	bool by_detail = by && !strcmp(by, "detail");
	struct input input;
	int status = target_open_input(path, INPUT_EVENTS | INPUT_TOTALS, invocation, OPTION_FOR,
				       &input);

	if (status)
		return status;
	*name = input.name;
	if (input.kind != INPUT_TOTALS)
		status = read_log(&input, by_detail, out);
	else if (by_detail)
		status = complain("%s holds saved totals, which have no details", input.name);
	else
		status = saved_totals_read(&input, out);
	input_close(&input);
	return status;
}

static int count_work(struct comparison *comparison, enum side side)
{
	const struct snapshot *snapshot = comparison->snapshots[side];

	snapshot_for_each (struct span_row, row, snapshot, SNAPSHOT_SPANS) {
		if (!strcmp(snapshot_text(snapshot, row->name), comparison->per) &&
		    row->count != FIGURE_NONE)
			comparison->work[side] += row->count;
	}
	return comparison->work[side] ? STATUS_DONE
				      : complain("--per: no span '%s' ends in %s", comparison->per,
						 comparison->names[side]);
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

	for (enum side side = OLD; side < SIDES; side++)
		partial |= is_partial(comparison->names[side], comparison->snapshots[side]);
	if (comparison->over) {
		comparison_complain(comparison);
		return STATUS_OVER;
	}
	if (comparison->threshold_percent >= 0 && !comparison->gated && !partial)
		return complain("nothing to gate: %s and %s have no span or GC figure in common",
				comparison->names[OLD], comparison->names[NEW]);
	return partial ? STATUS_PARTIAL : STATUS_DONE;
}

static int diff_run(const struct invocation *invocation)
{
	struct comparison comparison = {.threshold_percent = -1, .floor_ns = NS_PER_MS};
	struct snapshot *snapshots[SIDES] = {0};
	int status = read_options(invocation, &comparison);

	for (enum side side = OLD; side < SIDES && !status; side++) {
		status = read_side(invocation, invocation->operands[side], &comparison.names[side],
				   &snapshots[side]);
		comparison.snapshots[side] = snapshots[side];
		if (!status && snapshots[side] && comparison.per)
			status = count_work(&comparison, side);
	}
	if (!status && comparison_make(&comparison))
		status = complain("out of memory");
	if (!status)
		status = finish_output(invocation->options[OPTION_JSON]
					       ? comparison_print_json(stdout, &comparison)
					       : comparison_print_text(stdout, &comparison));
	if (!status)
		status = conclude(&comparison);
	comparison_finish(&comparison);
	free(snapshots[OLD]);
	free(snapshots[NEW]);
	return status;
}

const struct command diff_command = {
	.name = "diff",
	.summary = "compare the spans, GC and allocation of two runs",
	.synopsis = "OLD NEW [--fail-over PERCENT] [--per SPAN] [--json]",
	.details =
		"Lists what changed, largest first. Each of OLD and NEW is an eventlog, a Chrome\n"
		"trace or a build folder of them, a running process, or what\n"
		"'evtap totals --json' printed; one may be - for stdin.\n\n"
		"--fail-over gates each span's total and median, GC time, allocation and maximum\n"
		"residency. The status is 4 if one rose by more, or else 3 if a run is partial.\n",
	.examples = "  evtap diff before.eventlog after.eventlog\n"
		    "  evtap diff baseline.json bench.eventlog --fail-over 10%\n"
		    "  evtap totals name:shop --json | evtap diff monday.json - --per request\n",
	.options[OPTION_FAIL_OVER] = {"fail-over", "exit with 4 after a rise of more than this",
				      "PERCENT"},
	.options[OPTION_FLOOR] = {"floor", "let a rise of less time than this pass [1ms]", "TIME"},
	.options[OPTION_PER] = {"per", "scale NEW's sums to OLD's count of this span", "SPAN"},
	.options[OPTION_BY] = {"by", "tell spans apart by name, or by detail too [name]", "KEY"},
	.options[OPTION_JSON] = {"json", "print JSON, with times in nanoseconds"},
	FOR_OPTION(OPTION_FOR),
	.max_operands = SIDES,
	.run = diff_run,
};
