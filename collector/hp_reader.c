#include "collector/hp_reader.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/parse.h"
#include "base/text.h"
#include "eventlog/arguments.h"

#define LINE_BYTES_MAX 60000
#define BLANKS " \t\r"
#define PROFILE_FILTERS 7
#define BAD_LINES_LISTED 10 /* so that the notice of all of them finds room */

static void add(struct hp_reader *reader, struct buffer *events, struct payload payload)
{
	event_add(events, reader->time_ns, CAP_NONE, payload);
}

static void report_damage(struct hp_reader *reader, struct buffer *events)
{
	char notice[96];
	int size = snprintf(notice, sizeof(notice), "line %" PRIu64 " is not valid at that point%s",
			    reader->line_count,
			    reader->in_sample ? ", so its census is left out" : "");

	add(reader, events, PAYLOAD(lost, LOSS_DAMAGE, .bytes = reader->line_bytes));
	if (++reader->bad_lines <= BAD_LINES_LISTED)
		add(reader, events, PAYLOAD(notice, {notice, size}));
	reader->censuses_left_out += reader->in_sample;
	reader->in_sample = false;
	reader->skipping = true;
}

/* What follows the keyword and a space, or NULL. A band's name is followed by a tab. */
static char *after(char *line, const char *keyword)
{
	size_t size = strlen(keyword);

	return !strncmp(line, keyword, size) && line[size] == ' '
		       ? line + size + strspn(line + size, " ")
		       : NULL;
}

/*
 * The runtime prints it in the program's locale, perhaps with a comma. It is a difference of CPU
 * times, so it can step back, even below zero. Then the time stays as it was.
 */
static bool read_time(struct hp_reader *reader, char *text)
{
	char *comma = strchr(text, ',');
	const bool negative = *text == '-';
	uint64_t time_ns;

	if (comma)
		*comma = '.';
	if (parse_duration(text + negative, &time_ns) || time_ns > INT64_MAX)
		return false;
	if (!negative)
		reader->time_ns = max_u64(reader->time_ns, time_ns);
	return true;
}

/* Only a profiling runtime gives its flags here, from which the breakdown is known. */
static void read_job(struct hp_reader *reader, char *job, struct buffer *events)
{
	static const char letters[] = "cmdyrbTie"; /* in the order of GHC's numbers */
	const char *flags = strstr(job, " +RTS ");
	uint32_t breakdown = 0;

	job += *job == '"';

	size_t size = strlen(job);

	if (size && job[size - 1] == '"')
		job[--size] = '\0';
	for (; flags && (flags = strstr(flags, " -h")); flags += 3) {
		const char *letter = flags[3] ? strchr(letters, flags[3]) : NULL;

		if (letter && (!flags[4] || flags[4] == ' '))
			breakdown = letter - letters + 1;
	}
	for (char *space = job; (space = strchr(space, ' '));)
		*space++ = '\0';
	add(reader, events,
	    PAYLOAD(program_args, .arguments = {job, arguments_hide(job, size + 1)}));
	add(reader, events,
	    PAYLOAD(heap_profile_begin, .breakdown = breakdown,
		    .filters = {(char[PROFILE_FILTERS]){0}, PROFILE_FILTERS}));
	reader->has_job = true;
}

static bool read_value(struct hp_reader *reader, char *line, size_t size, struct buffer *events)
{
	uint64_t bytes;

	while (size && !strchr(BLANKS, line[size - 1]))
		size--;
	if (!size || parse_count(line + size, &bytes))
		return false;
	while (size && strchr(BLANKS, line[size - 1]))
		size--;
	line[size] = '\0';
	add(reader, events, PAYLOAD(heap_sample_label, .bytes = bytes, .label = {line, size + 1}));
	return true;
}

/* False if the line is not valid at this point of the file. */
static bool read_line(struct hp_reader *reader, char *line, size_t size, struct buffer *events)
{
	char *rest = after(line, "BEGIN_SAMPLE");

	if (rest) {
		if (reader->in_sample)
			report_damage(reader, events);
		reader->skipping = false;
		if (!read_time(reader, rest))
			return false;
		add(reader, events, PAYLOAD(heap_sample_begin, 0));
		reader->in_sample = reader->has_sample = true;
	} else if (reader->skipping) {
		return false;
	} else if (reader->in_sample && after(line, "END_SAMPLE")) {
		add(reader, events, PAYLOAD(heap_sample_end, 0));
		reader->in_sample = false;
	} else if (reader->in_sample) {
		return read_value(reader, line, size, events);
	} else if ((rest = after(line, "MARK"))) {
		if (!read_time(reader, rest))
			return false;
		add(reader, events, PAYLOAD(user_marker, strview_of("MARK")));
	} else if (!reader->has_job && (rest = after(line, "JOB"))) {
		read_job(reader, rest, events);
	} else {
		return after(line, "DATE") || after(line, "SAMPLE_UNIT") ||
		       after(line, "VALUE_UNIT");
	}
	return true;
}

static void end_line(struct hp_reader *reader, struct buffer *events)
{
	char *line = (char *)buffer_reserve(&reader->line, 1) ? (char *)reader->line.bytes : NULL;
	size_t size = reader->line.size;

	if (!line)
		return;
	while (size && line[size - 1] && strchr(BLANKS, line[size - 1]))
		size--;
	line[size] = '\0';

	size_t mark = reader->line_count++ ? 0 : text_byte_order_mark(line, size);

	line += mark;
	size -= mark;
	if (size && (reader->line_bytes > LINE_BYTES_MAX || strlen(line) != size ||
		     !read_line(reader, line, size, events))) {
		if (reader->skipping)
			add(reader, events,
			    PAYLOAD(lost, LOSS_DAMAGE, .bytes = reader->line_bytes));
		else
			report_damage(reader, events);
	}
	reader->line.size = reader->line_bytes = 0;
}

int hp_reader_feed(struct hp_reader *reader, const char *bytes, size_t size, struct buffer *events)
{
	while (size) {
		const char *newline = memchr(bytes, '\n', size);
		size_t length = newline ? (size_t)(newline - bytes) : size;

		buffer_append(&reader->line, bytes,
			      min_u64(length, LINE_BYTES_MAX - reader->line.size));
		length += newline != NULL;
		reader->line_bytes += length;
		bytes += length;
		size -= length;
		if (newline)
			end_line(reader, events);
	}
	return reader->line.failed || events->failed ? -ENOMEM : 0;
}

static void put_skipped(struct hp_reader *reader, struct buffer *events)
{
	uint64_t censuses = reader->censuses_left_out + reader->in_sample;
	char text[128];

	snprintf(text, sizeof(text),
		 "skipped %" PRIu64 " bad line%s and %" PRIu64 " incomplete census%s",
		 reader->bad_lines, reader->bad_lines == 1 ? "" : "s", censuses,
		 censuses == 1 ? "" : "es");
	if (reader->bad_lines || censuses)
		add(reader, events, PAYLOAD(notice, strview_of(text)));
}

int hp_reader_end(struct hp_reader *reader, struct buffer *events)
{
	static const char end[] = "END_SAMPLE ";

	/* A last line with no newline may be cut short. Only END_SAMPLE is safe to use then. */
	if (reader->line.size > strlen(end) && !memcmp(reader->line.bytes, end, strlen(end)))
		end_line(reader, events);
	put_skipped(reader, events);
	if (reader->line.size || reader->in_sample || !reader->has_sample)
		add(reader, events, PAYLOAD(lost, LOSS_CUT));
	return reader->line.failed || events->failed ? -ENOMEM : 0;
}

void hp_reader_finish(struct hp_reader *reader)
{
	buffer_finish(&reader->line);
}
