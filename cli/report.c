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
		return complain_of_missing_operand(invocation->command, "TARGET");
	if (options[OPTION_CHROME])
		return chrome_job_run(invocation);
	if (options[OPTION_GRANULARITY])
		return complain_of_usage(invocation->command,
					 "--granularity works only with --chrome");
	if (options[OPTION_HTML] || page_options_given(invocation))
		return page_job_run(invocation);
	if (options[OPTION_OUT])
		return complain_of_usage(invocation->command,
					 "-o works only with --html or --chrome; the other reports "
					 "have fixed names");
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
	.summary = "write a web page, a Chrome trace, or text and SVG reports",
	.synopsis = "TARGET [OPTIONS]",
	.details =
		"With --html, writes one web page with every view of the log. With --chrome, "
		"writes a trace for Perfetto and similar viewers.\n\n"
		"Otherwise it writes the reports of ghc-events-analyze in the current folder: "
		"NAME.totals.txt, NAME.timed.svg and NAME.timed.txt. You get all three unless you "
		"choose some. The options from --by-label to --help-script change these reports. "
		"Those from --colour to --json imply --html, and most come from eventlog2html.\n\n"
		"TARGET is a saved log, a .hp file (with --html), - for stdin, or a running "
		"process (a pid or name:PROG).\n",
	.examples = "  evtap report service.eventlog --html\n"
		    "  evtap report name:service --chrome --for 5s -o now.json\n"
		    "  evtap report service.eventlog\n"
		    "  evtap report service.eventlog --by-label --no-runtime --last 10s\n"
		    "  evtap report compiler.eventlog --timed --window 'type check'\n",
	.options[OPTION_TOTALS] =
		{"totals",
		 "write NAME.totals.txt: the total time of GC, of each span and of each thread"},
	.options[OPTION_TIMED] =
		{"timed", "write NAME.timed.svg: a picture of when each of them was active"},
	.options[OPTION_TIMED_TXT] = {"timed-txt",
				      "write NAME.timed.txt: the numbers of that picture"},
	.options[OPTION_BUCKETS] = {"buckets", "divide the time into N buckets (default: 1000)",
				    "N", 'b'},
	.options[OPTION_WINDOW] =
		{"window", "write a separate set of reports for each occurrence of this span",
		 "NAME"},
	RANGE_OPTIONS(OPTION_RANGE),
	FOR_OPTION(OPTION_FOR),
	.options[OPTION_BY_LABEL] =
		{"by-label",
		 "put all spans with the same label in one row, even if their subscripts differ"},
	.options[OPTION_ADD_OVERLAPS] = {"add-overlaps",
					 "when spans of one row overlap, count each in full; by "
					 "default the overlap counts once"},
	.options[OPTION_UNCOVERED] = {"uncovered",
				      "add a row for the time in which no span is open"},
	.options[OPTION_NO_RUNTIME] =
		{"no-runtime",
		 "leave out the GHC runtime's own threads, such as finalizers and I/O managers"},
	.options[OPTION_SCRIPT_TOTALS] = {"script-totals",
					  "choose the rows of the totals with this script", "FILE"},
	.options[OPTION_SCRIPT_TIMED] = {"script-timed",
					 "choose the rows of both timed reports with this script",
					 "FILE"},
	.options[OPTION_MS] = {"ms", "label the time axis in milliseconds from the start (default: "
				     "UTC, if the log has it)"},
	.options[OPTION_TICK_EVERY] =
		{"tick-every", "put a tick on the time axis every N buckets (default: automatic)",
		 "N"},
	.options[OPTION_BUCKET_WIDTH] = {"bucket-width",
					 "the width of a bucket (default: fit the screen)",
					 "PIXELS"},
	.options[OPTION_BUCKET_HEIGHT] = {"bucket-height",
					  "the height of a row (default: fit the screen)",
					  "PIXELS"},
	.options[OPTION_BORDER_WIDTH] =
		{"border-width",
		 "the width of the line between buckets, or 0 for none (default: automatic)",
		 "PIXELS"},
	.options[OPTION_ROWS] =
		{"rows",
		 "draw up to N rows, and add up the rest (default: as many as fit a screen)", "N"},
	.options[OPTION_HELP_SCRIPT] = {"help-script", "describe the language of the scripts"},
	.options[OPTION_HTML] =
		{"html", "write one web page with every view, instead of the three reports"},
	.options[OPTION_OUT] = {"out",
				"with --html or --chrome, write to FILE, or to stdout for - "
				"(default: TARGET.html or TARGET.trace.json)",
				"FILE", 'o'},
	.options[OPTION_COLOUR] =
		{"colour", "change a colour of the page, such as gc=#d55e00; can be repeated",
		 "COLOUR"},
	.options[OPTION_BANDS] =
		{"bands",
		 "draw the N largest bands of the heap profile, or all for 0 (default: 15)", "N"},
	.options[OPTION_SORT] =
		{"sort", "sort the bands by size, stddev, name, number or gradient (default: size)",
		 "FIELD"},
	.options[OPTION_REVERSE] = {"reverse", "reverse the order of the bands"},
	.options[OPTION_LIMIT_DETAILED] =
		{"limit-detailed", "list N bands in the table, or all for 0 (default: up to 2000)",
		 "N"},
	.options[OPTION_NO_TRACES] = {"no-traces", "do not draw traceMarker messages as markers"},
	.options[OPTION_TRACE_EVENTS] = {"include-trace-events",
					 "also draw traceEvent messages as markers"},
	.options[OPTION_INCLUDE] = {"include",
				    "draw only the markers that contain TEXT; can be repeated",
				    "TEXT", 'i'},
	.options[OPTION_EXCLUDE] = {"exclude",
				    "leave out the markers that contain TEXT; can be repeated",
				    "TEXT", 'x'},
	REGEX_OPTION(OPTION_REGEX, "the TEXT of each -i and -x"),
	.options[OPTION_Y_AXIS] =
		{"y-axis", "the top of the heap charts, such as 500M (default: fit the data)",
		 "BYTES"},
	.options[OPTION_COLOUR_SCHEME] =
		{"colour-scheme",
		 "colour the bands with one of Vega's schemes, such as category20b or tableau10",
		 "NAME"},
	.options[OPTION_HEAP_PROFILE] =
		{"heap-profile", "has no effect, as evtap recognises a .hp file by its contents",
		 NULL, 'p'},
	.options[OPTION_JSON] = {"json", "write the heap profile as JSON, instead of the page",
				 NULL, 'j'},
	.options[OPTION_CHROME] = {"chrome",
				   "write Chrome's Trace Event JSON, instead of the three reports"},
	.options[OPTION_GRANULARITY] =
		{"granularity",
		 "with --chrome, leave out everything shorter than TIME (default: keep everything)",
		 "TIME"},
	.max_operands = 1,
	.reveals = true,
	.probes = true,
	.names_code = true,
	.run = report_run,
};
