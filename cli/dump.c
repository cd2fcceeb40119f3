#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/parse.h"
#include "cli/input/progress.h"
#include "cli/input/range.h"
#include "cli/target/recording.h"
#include "cli/text_filter.h"
#include "collector/log/file.h"
#include "eventlog/arguments.h"
#include "eventlog/run.h"
#include "eventlog/types.h"
#include "report/text/event_line.h"

#define WRITE_BYTES (64 * 1024)
#define DAMAGE_LISTED 20

enum {
	OPTION_CAP,
	OPTION_THREAD,
	OPTION_TEXT,
	OPTION_REGEX,
	OPTION_HEADER,
	OPTION_FOR,
	OPTION_RANGE,
};

struct dump {
	const char *name;
	struct analyzer *analyzer; /* gets every event if threads are picked; else only sites */
	struct event_names names;

	uint64_t from_ns, last_ns;
	struct map caps, threads; /* sets; empty for all */
	struct text_filter *text; /* or NULL */

	bool cut;
	bool damage_notice_due; /* the reader's notice follows its loss */
	uint64_t damaged_places, damaged_bytes;

	int error, write_error;
	char *end;
	char lines[WRITE_BYTES + EVENT_LINE_MAX];
};

static NOINLINE void flush_lines(struct dump *dump)
{
	if (!dump->write_error)
		dump->write_error =
			file_write_all(STDOUT_FILENO, dump->lines, dump->end - dump->lines);
	dump->end = dump->lines;
}

static ALWAYS_INLINE void end_line(struct dump *dump, char *end)
{
	*end = '\n';
	dump->end = end + 1;
	if (unlikely(dump->end >= dump->lines + WRITE_BYTES))
		flush_lines(dump);
}

static void print_header(struct dump *dump)
{
	const struct format *format = dump->names.format;
	struct declaration declaration;

	end_line(dump, stpcpy(dump->end, "Event Types:"));
	for (size_t at = 0; format_next_declaration(format, &at, &declaration);)
		end_line(dump, event_line_declaration(dump->end, &declaration));
	end_line(dump, stpcpy(dump->end, "\nEvents:"));
}

/* Whether a notice says what the reader has left out, and so is no line of the log. */
static bool is_of_reader(const struct event *notice)
{
	static const char start[] = "skipped ";

	return notice->size >= strlen(start) && !memcmp(notice->payload, start, strlen(start));
}

/* Takes one of evtap's own events about the log. True if it goes only to stderr. */
static NOINLINE bool take_own_event(struct dump *dump, const struct event *event)
{
	const struct lost_fields loss = as_lost(event);
	bool is_loss = event->type == EVENT_LOST && event_is_whole(event);

	if (event->type == EVENT_SITE && !dump->threads.count) {
		const struct event_batch one = {(uint8_t *)event, event_stride(event->size), 1};

		dump->error = analyzer_feed(dump->analyzer, &one);
	} else if (is_loss && loss.cause == LOSS_CUT) {
		return dump->cut = true;
	} else if (is_loss && loss.cause == LOSS_DAMAGE) {
		dump->damaged_places++;
		dump->damaged_bytes += loss.bytes;
		return dump->damage_notice_due = true;
	} else if (event->type == EVENT_NOTICE &&
		   (dump->damage_notice_due || is_of_reader(event))) {
		dump->damage_notice_due = false;
		flush_lines(dump);
		if (dump->damaged_places <= DAMAGE_LISTED)
			complain("%s: %.*s", dump->name, (int)as_notice(event).text.size,
				 as_notice(event).text.bytes);
		return true;
	}
	return false;
}

/* Whether the event names a thread that was picked, or was logged while one ran. */
static bool is_of_threads(struct dump *dump, const struct event *event)
{
	const struct cap_view cap = analyzer_cap(dump->analyzer, event->cap);
	enum field_kind first = event_field_kind(event->type, 0);

	if ((first == FIELD_THREAD || first == FIELD_TID) && event_is_whole(event) &&
	    map_get(&dump->threads, as_run_thread(event).thread))
		return true;
	return cap.has_thread && map_get(&dump->threads, cap.thread);
}

static ALWAYS_INLINE void print_event(struct dump *dump, const struct event *event)
{
	if (unlikely(!event_is_traced(event->type)) && take_own_event(dump, event))
		return;
	if (event->time_ns < dump->from_ns || event->time_ns > dump->last_ns ||
	    (dump->caps.count && !map_get(&dump->caps, event->cap)) ||
	    (dump->threads.count && !is_of_threads(dump, event)))
		return;

	char *text = event_line_head(dump->end, event);
	char *end = event_line_text(text, event, &dump->names);

	if (!dump->text || text_filter_finds(dump->text, (struct strview){text, end - text}))
		end_line(dump, end);
}

static void observe_event(void *dump, uint64_t now_ns UNUSED, const struct event *event)
{
	print_event(dump, event);
}

static void print_run(struct dump *dump, const struct event *run)
{
	struct run_reader reader = run_read(run);
	union run_event room;

	for (const struct event *event; (event = run_next(&reader, &room));)
		print_event(dump, event);
}

static int take_batch(void *context, const struct event_batch *batch)
{
	struct dump *dump = context;

	if (((const struct event *)(const void *)batch->bytes)->time_ns > dump->last_ns)
		return 1;
	if (dump->threads.count) {
		dump->error = analyzer_feed(dump->analyzer, batch);
	} else {
		event_batch_for_each (event, batch)
			unlikely(event->type == EVENT_NATIVE_RUN) ? print_run(dump, event)
								  : print_event(dump, event);
	}
	return dump->error ? dump->error : dump->write_error || text_filter_has_failed(dump->text);
}

/* Reads "1,2,3" into a set. Returns an exit status. */
static int read_numbers(const struct invocation *invocation, int option, struct map *set)
{
	const char *list = invocation->options[option];
	bool of_caps = option == OPTION_CAP;

	for (const char *at = list; at; at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL) {
		char word[32];
		uint64_t number = CAP_NONE;

		snprintf(word, sizeof(word), "%.*s", (int)strcspn(at, ","), at);
		if (!(of_caps && !strcmp(word, "none")) &&
		    (parse_count(word, &number) || number > (of_caps ? CAP_NONE : UINT32_MAX)))
			return invocation_refuse(invocation, option, "numbers, such as 3 or 3,7");
		if (!map_put(set, number, set))
			return complain("out of memory");
	}
	return STATUS_DONE;
}

static int report_faults(const struct dump *dump)
{
	if (dump->write_error == -EPIPE)
		return STATUS_DONE;
	if (dump->write_error)
		return complain("cannot write to stdout: %s", strerror(-dump->write_error));
	if (dump->damaged_places)
		complain("%s is damaged in %" PRIu64 " place%s: the result leaves out %" PRIu64
			 " bytes that could not be read",
			 dump->name, dump->damaged_places, dump->damaged_places == 1 ? "" : "s",
			 dump->damaged_bytes);
	if (dump->cut)
		complain("%s is cut short: the result covers only the part that could be read",
			 dump->name);
	return dump->cut || dump->damaged_places ? STATUS_PARTIAL : STATUS_DONE;
}

static int dump_input(struct dump *dump, const struct invocation *invocation,
		      const struct input *input)
{
	const struct analyzer_opts opts = {
		.observer = {dump, .event = dump->threads.count ? observe_event : NULL}};
	struct format *format = NULL;
	struct range range;
	struct stat out;
	int status = range_read(invocation, OPTION_RANGE, input, &range);

	if (status)
		return status;
	if (analyzer_create(&opts, &dump->analyzer))
		return complain("out of memory");

	/* Lines that reach a terminal, directly or through a pager, leave no place for progress. */
	if (fstat(STDOUT_FILENO, &out) || !S_ISREG(out.st_mode))
		progress_silence();

	int err = log_file_read_format(input->fd, &format); /* input_read() reports a failure */

	dump->name = input->name;
	dump->names = (struct event_names){dump->analyzer, format};
	dump->from_ns = range.from_ns;
	dump->last_ns = range.to_ns - 1;
	dump->end = dump->lines;
	if (!err && invocation->options[OPTION_HEADER])
		print_header(dump);
	status = input_read(input, false, take_batch, dump);
	flush_lines(dump);
	format_destroy(format);
	analyzer_destroy(dump->analyzer);
	return status ? status : text_filter_judge(dump->text) ?: report_faults(dump);
}

static int dump_run(const struct invocation *invocation)
{
	struct dump *dump = calloc(1, sizeof(*dump));
	struct input input = {0};

	if (!dump)
		return complain("out of memory");
	arguments_reveal();

	int status = read_numbers(invocation, OPTION_CAP, &dump->caps);

	if (!status)
		status = read_numbers(invocation, OPTION_THREAD, &dump->threads);
	if (!status)
		status = text_filter_create(invocation, OPTION_TEXT,
					    invocation->options[OPTION_REGEX], &dump->text);
	if (!status)
		status = target_open_input(invocation->operands[0], INPUT_EVENTS, invocation,
					   OPTION_FOR, &input);
	if (!status)
		status = dump_input(dump, invocation, &input);
	input_close(&input);
	map_finish(&dump->caps);
	map_finish(&dump->threads);
	text_filter_destroy(dump->text);
	free(dump);
	return status;
}

const struct command dump_command = {
	.name = "dump",
	.summary = "print the events of a log, one on each line",
	.synopsis = "TARGET [OPTIONS]",
	.details =
		"Prints the events in time order, in the same words as 'ghc-events show'. If you "
		"give several filters, an event must match all of them.\n\n"
		"TARGET is a saved log, - for stdin, or a running process (a pid or name:PROG).\n",
	.examples = "  evtap dump service.eventlog | less\n"
		    "  evtap dump service.eventlog --thread 42 --from 1.5s --to 1.6s\n"
		    "  evtap dump service.eventlog --cap 0,1 --text 'blocked on'\n",
	.options[OPTION_CAP] = {"cap",
				"print only the events of these capabilities; 'none' selects "
				"events that belong to no capability",
				"N,..."},
	.options[OPTION_THREAD] = {"thread",
				   "print only events that name these threads, or were logged "
				   "while they ran; N is a Haskell thread id or a kernel thread id",
				   "N,..."},
	.options[OPTION_TEXT] =
		{"text",
		 "print only events that contain TEXT; repeat it to match any of several texts",
		 "TEXT"},
	REGEX_OPTION(OPTION_REGEX, "--text"),
	.options[OPTION_HEADER] = {"header", "first list the event types that the log declares"},
	RANGE_OPTIONS(OPTION_RANGE),
	FOR_OPTION(OPTION_FOR),
	.required_operand = "TARGET",
	.max_operands = 1,
	.probes = true,
	.run = dump_run,
};
