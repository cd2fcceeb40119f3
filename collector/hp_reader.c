#include "collector/hp_reader.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/parse.h"
#include "base/text.h"

#define LINE_BYTES_MAX 60000
#define BLANKS " \t\r"
#define VALUE_HEAD 9    /* the profile's number, and the bytes */
#define PROFILE_SIZE 20 /* its number, its period, its breakdown, and seven empty filters */

static uint8_t *add(struct hp_reader *reader, struct buffer *events, uint16_t type,
		    const void *payload, size_t size)
{
	return event_append(events, (struct event){reader->time_ns, type, CAP_NONE, size}, payload);
}

static void lose(struct hp_reader *reader, struct buffer *events, enum loss_cause cause,
		 uint64_t bytes)
{
	uint8_t payload[EVENT_LOST_SIZE];

	event_put_loss(payload, cause, 0, 0, bytes);
	add(reader, events, EVENT_LOST, payload, sizeof(payload));
}

static void tell_damage(struct hp_reader *reader, struct buffer *events)
{
	char notice[96];
	int size = snprintf(notice, sizeof(notice), "line %" PRIu64 " does not belong there%s",
			    reader->line_count,
			    reader->in_sample ? ", so its census is left out" : "");

	lose(reader, events, LOSS_DAMAGE, reader->line_bytes);
	add(reader, events, EVENT_NOTICE, notice, size);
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

/* The runtime prints it in the program's locale, perhaps with a comma. */
static bool read_time(struct hp_reader *reader, char *text)
{
	char *comma = strchr(text, ',');
	uint64_t time_ns;

	if (comma)
		*comma = '.';
	if (parse_duration(text, &time_ns) || time_ns > INT64_MAX)
		return false;
	reader->time_ns = max_u64(reader->time_ns, time_ns);
	return true;
}

/* A profiling runtime gives its flags here. The others give only a name, and tell no breakdown. */
static void read_job(struct hp_reader *reader, char *job, struct buffer *events)
{
	static const char letters[] = "cmdyrbTie"; /* in the order of GHC's numbers */
	const char *flags = strstr(job, " +RTS ");
	uint8_t profile[PROFILE_SIZE] = {0};

	job += *job == '"';

	size_t size = strlen(job);

	if (size && job[size - 1] == '"')
		job[--size] = '\0';
	for (; flags && (flags = strstr(flags, " -h")); flags += 3) {
		const char *letter = flags[3] ? strchr(letters, flags[3]) : NULL;

		if (letter && (!flags[4] || flags[4] == ' '))
			store_be32(profile + 9, letter - letters + 1);
	}
	for (char *space = job; (space = strchr(space, ' '));)
		*space++ = '\0';

	uint8_t *arguments = add(reader, events, EVENT_PROGRAM_ARGS, NULL, 4 + size + 1);

	if (arguments)
		memcpy(arguments + 4, job, size + 1);
	add(reader, events, EVENT_HEAP_PROFILE_BEGIN, profile, sizeof(profile));
	reader->has_job = true;
}

static bool read_value(struct hp_reader *reader, const char *line, size_t size,
		       struct buffer *events)
{
	uint64_t bytes;

	while (size && !strchr(BLANKS, line[size - 1]))
		size--;
	if (!size || parse_count(line + size, &bytes))
		return false;
	while (size && strchr(BLANKS, line[size - 1]))
		size--;

	uint8_t *payload =
		add(reader, events, EVENT_HEAP_SAMPLE_LABEL, NULL, VALUE_HEAD + size + 1);

	if (payload)
		memcpy(store_be64(payload + 1, bytes), line, size);
	return true;
}

/* False if it makes no sense here. */
static bool read_line(struct hp_reader *reader, char *line, size_t size, struct buffer *events)
{
	char *rest = after(line, "BEGIN_SAMPLE");

	if (rest) {
		if (reader->in_sample)
			tell_damage(reader, events);
		reader->skipping = false;
		if (!read_time(reader, rest))
			return false;
		add(reader, events, EVENT_HEAP_SAMPLE_BEGIN, NULL, 8);
		reader->in_sample = reader->has_sample = true;
	} else if (reader->skipping) {
		return false;
	} else if (reader->in_sample && after(line, "END_SAMPLE")) {
		add(reader, events, EVENT_HEAP_SAMPLE_END, NULL, 8);
		reader->in_sample = false;
	} else if (reader->in_sample) {
		return read_value(reader, line, size, events);
	} else if ((rest = after(line, "MARK"))) {
		return read_time(reader, rest) && add(reader, events, EVENT_USER_MARKER, "MARK", 4);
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
			lose(reader, events, LOSS_DAMAGE, reader->line_bytes);
		else
			tell_damage(reader, events);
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

int hp_reader_end(struct hp_reader *reader, struct buffer *events)
{
	static const char end[] = "END_SAMPLE ";

	/* Of a last line with no newline, only the end of a census is sure to be all there. */
	if (reader->line.size > strlen(end) && !memcmp(reader->line.bytes, end, strlen(end)))
		end_line(reader, events);
	if (reader->line.size || reader->in_sample || !reader->has_sample)
		lose(reader, events, LOSS_CUT, 0);
	return reader->line.failed || events->failed ? -ENOMEM : 0;
}

void hp_reader_finish(struct hp_reader *reader)
{
	buffer_finish(&reader->line);
}
