#include <stdlib.h>

#include "base/parse.h"
#include "cli/command.h"
#include "cli/report/chrome_job.h"
#include "cli/report/options.h"
#include "cli/report/page_job.h"
#include "cli/report/page_options.h"
#include "cli/target/recording.h"
#include "cli/text_filter.h"

#define DEFAULT_BUCKETS 1000
#define MOST_COUNT 1000000
#define MOST_PIXELS 1000

/* A default script comes in two halves, between which --uncovered puts its row. */
static const char *const default_totals[] = {
	"GC section \"USER EVENTS (user events are corrected for GC)\" all user by total sum user",
	"section \"THREAD EVENTS\" all thread by name sum thread",
};
static const char *const default_timed[] = {
	"GC section \"USER EVENTS\" all user by name",
	"section \"THREAD EVENTS\" all thread by name",
};

/* These two leave the value alone if the option is absent, and return false after a complaint. */
static bool read_count(const struct invocation *invocation, int option, uint32_t *count)
{
	const char *text = invocation->options[option];
	uint64_t value = *count;

	if (text && (parse_count(text, &value) || !value || value > MOST_COUNT))
		return !invocation_refuse(invocation, option, "a whole number from 1 to %d",
					  MOST_COUNT);
	*count = value;
	return true;
}

static bool read_pixels(const struct invocation *invocation, int option, double least,
			double *pixels)
{
	const char *text = invocation->options[option];
	char *end;

	if (!text)
		return true;
	*pixels = strtod(text, &end);
	if (end != text && !*end && *pixels >= least && *pixels <= MOST_PIXELS)
		return true;
	return !invocation_refuse(invocation, option, "a number from %g to %d", least, MOST_PIXELS);
}

static int read_layout(const struct invocation *invocation, struct job *job)
{
	struct chart_style *style = &job->style;

	if (!read_count(invocation, OPTION_BUCKETS, &job->watching.buckets) ||
	    !read_count(invocation, OPTION_TICK_EVERY, &style->tick_every) ||
	    !read_count(invocation, OPTION_ROWS, &job->most_rows) ||
	    !read_pixels(invocation, OPTION_BUCKET_WIDTH, 0.001, &style->cell_width) ||
	    !read_pixels(invocation, OPTION_BUCKET_HEIGHT, 0.001, &style->cell_height) ||
	    !read_pixels(invocation, OPTION_BORDER_WIDTH, 0, &style->border_width))
		return STATUS_USAGE;
	if (invocation->options[OPTION_BORDER_WIDTH] && style->border_width == 0)
		style->border_width = -1;
	style->axis_in_ms = invocation->options[OPTION_MS];
	return STATUS_DONE;
}

static int read_script(const struct invocation *invocation, int option, const char *const *halves,
		       struct script *script)
{
	script->path = invocation->options[option];
	script->hides_runtime = invocation->options[OPTION_NO_RUNTIME];

	struct error error;
	int err = script->path ? script_read(script, &error)
			       : script_parse(script, halves[0], &error);

	if (!err && invocation->options[OPTION_UNCOVERED] &&
	    !script_has_term(script, TERM_UNCOVERED))
		err = script_parse(script, "uncovered", &error);
	if (!err && !script->path)
		err = script_parse(script, halves[1], &error);
	return err ? complain("%s", error.text) : STATUS_DONE;
}

static int report_run(const struct invocation *invocation)
{
	const char *const *options = invocation->options;
	bool wants_all =
		!options[OPTION_TOTALS] && !options[OPTION_TIMED] && !options[OPTION_TIMED_TXT];
	struct range range = {0};
	struct job job = {.watching = {
				  .window = options[OPTION_WINDOW],
				  .buckets = DEFAULT_BUCKETS,
				  .by_label = options[OPTION_BY_LABEL],
				  .adds_overlaps = options[OPTION_ADD_OVERLAPS],
			  }};

	if (options[OPTION_HELP_SCRIPT]) {
		fputs(script_help, stdout);
		return finish_output(0);
	}
	if (!invocation->operand_count)
		return complain_of_usage(invocation->command, "report needs a TARGET");
	if (options[OPTION_CHROME])
		return chrome_job_run(invocation);
	if (options[OPTION_GRANULARITY])
		return complain_of_usage(invocation->command, "--granularity goes with --chrome");
	if (options[OPTION_HTML] || page_options_given(invocation))
		return page_job_run(invocation);
	if (options[OPTION_OUT])
		return complain_of_usage(
			invocation->command,
			"-o goes with --html or --chrome; the other reports have fixed names");
	for (size_t i = 0; i < REPORT_FILES; i++)
		job.wanted[i] = wants_all || options[i];

	int status = read_layout(invocation, &job);

	if (!status)
		status = read_script(invocation, OPTION_SCRIPT_TOTALS, default_totals,
				     &job.totals_script);
	if (!status)
		status = read_script(invocation, OPTION_SCRIPT_TIMED, default_timed,
				     &job.timed_script);
	if (!status)
		status = target_open_input(invocation->operands[0], INPUT_EVENTLOG, invocation,
					   OPTION_FOR, &job.input);
	if (!status)
		status = range_read(invocation, OPTION_RANGE, &job.input, &range);
	job.watching.from_ns = range.from_ns;
	job.watching.to_ns = range.to_ns;
	if (!status)
		status = job_run(&job);
	input_close(&job.input);
	script_finish(&job.totals_script);
	script_finish(&job.timed_script);
	return status;
}

const struct command report_command = {
	.name = "report",
	.summary = "write ghc-events-analyze's reports of a log",
	.synopsis = "TARGET [OPTIONS]",
	.details =
		"Writes NAME.totals.txt, NAME.timed.svg and NAME.timed.txt into the current\n"
		"folder: all three, unless some are asked for. It takes the flags and scripts of\n"
		"ghc-events-analyze. TARGET is a saved log, - for stdin, or a running process.\n"
		"\n"
		"--html writes one web page instead, of an eventlog or a .hp file. The options\n"
		"from --bands on are eventlog2html's, and each implies --html.\n"
		"--chrome writes Trace Event JSON instead, for Perfetto and the like.\n",
	.examples = "  evtap report service.eventlog\n"
		    "  evtap report service.eventlog --by-label --no-runtime --last 10s\n"
		    "  evtap report compiler.eventlog --timed --window 'type check'\n",
	.options[OPTION_TOTALS] = {"totals", "write each row's total time"},
	.options[OPTION_TIMED] = {"timed", "write the picture of the rows over time"},
	.options[OPTION_TIMED_TXT] = {"timed-txt", "write the rows over time as text"},
	.options[OPTION_BUCKETS] = {"buckets", "cut the time into so many slices [1000]", "N", 'b'},
	.options[OPTION_WINDOW] = {"window", "write reports of each occurrence of this span",
				   "NAME"},
	RANGE_OPTIONS(OPTION_RANGE),
	FOR_OPTION(OPTION_FOR),
	.options[OPTION_BY_LABEL] = {"by-label", "one row for a label, whatever the subscripts"},
	.options[OPTION_ADD_OVERLAPS] = {"add-overlaps",
					 "two spans of one row at once count twice"},
	.options[OPTION_UNCOVERED] = {"uncovered", "add a row for the time that no span covers"},
	.options[OPTION_NO_RUNTIME] = {"no-runtime",
				       "leave out finalizers and the runtime's other threads"},
	.options[OPTION_SCRIPT_TOTALS] = {"script-totals", "the script for the totals", "F"},
	.options[OPTION_SCRIPT_TIMED] = {"script-timed", "the script for both timed reports", "F"},
	.options[OPTION_MS] = {"ms", "label the axis in milliseconds"},
	.options[OPTION_TICK_EVERY] = {"tick-every", "put a tick at every so many buckets", "N"},
	.options[OPTION_BUCKET_WIDTH] = {"bucket-width", "a cell's width in pixels", "X"},
	.options[OPTION_BUCKET_HEIGHT] = {"bucket-height", "a cell's height in pixels", "X"},
	.options[OPTION_BORDER_WIDTH] = {"border-width", "the line between cells; 0 for none", "X"},
	.options[OPTION_ROWS] = {"rows", "draw up to so many rows [what fits a screen]", "N"},
	.options[OPTION_HELP_SCRIPT] = {"help-script", "describe the script language"},
	.options[OPTION_HTML] = {"html",
				 "write one web page with every view, in place of the three"},
	.options[OPTION_OUT] = {"out", "the file, or - [TARGET.html or TARGET.trace.json]", "FILE",
				'o'},
	.options[OPTION_COLOUR] = {"colour", "a colour of the page, as gc=#d55e00; may repeat",
				   "COLOUR"},
	.options[OPTION_BANDS] = {"bands", "heap bands to draw; 0 for all [15]", "N"},
	.options[OPTION_SORT] = {"sort", "order them by size, stddev, name, number or gradient",
				 "FIELD"},
	.options[OPTION_REVERSE] = {"reverse", "reverse that order"},
	.options[OPTION_LIMIT_DETAILED] = {"limit-detailed",
					   "rows of the table of bands; 0 for all [up to 2000]",
					   "N"},
	.options[OPTION_NO_TRACES] = {"no-traces", "draw no markers"},
	.options[OPTION_TRACE_EVENTS] = {"include-trace-events",
					 "draw traceEvent messages as markers"},
	.options[OPTION_INCLUDE] = {"include", "draw the markers that hold this; may repeat",
				    "TEXT", 'i'},
	.options[OPTION_EXCLUDE] = {"exclude", "leave out the markers that hold this; may repeat",
				    "TEXT", 'x'},
	REGEX_OPTION(OPTION_REGEX, "each -i and -x"),
	.options[OPTION_Y_AXIS] = {"y-axis", "the top of the heap charts, such as 500M", "BYTES"},
	.options[OPTION_COLOUR_SCHEME] = {"colour-scheme",
					  "the bands' colours, such as category20b", "NAME"},
	.options[OPTION_HEAP_PROFILE] = {"heap-profile",
					 "TARGET is a .hp file; evtap can tell without this", NULL,
					 'p'},
	.options[OPTION_JSON] = {"json", "write the heap's data as JSON, in place of the page",
				 NULL, 'j'},
	.options[OPTION_CHROME] = {"chrome", "write Chrome's Trace Event JSON"},
	.options[OPTION_GRANULARITY] = {"granularity", "with --chrome, leave out what is shorter",
					"TIME"},
	.max_operands = 1,
	.reveals = true,
	.probes = true,
	.names_code = true,
	.run = report_run,
};
