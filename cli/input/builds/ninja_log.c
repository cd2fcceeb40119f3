/*
 * ninja adds a line for each output when its step ends: START, END, MTIME, OUTPUT and the hash of
 * the command, with tabs between. START and END are milliseconds into that build. Nothing marks
 * where a build begins, and ninja sometimes rewrites the log in no order. But MTIME lies within the
 * step, so it tells about when the line's build began.
 */
#include "cli/input/builds/ninja_log.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

#define FIRST_VERSION 5
#define LAST_VERSION 7
#define LINE_BYTES (PATH_MAX + 128)
#define MOST_LANES 4096
#define LEAST_UNIX_NS (100000000 * NS_PER_S) /* less is no file, or in another unit */
#define FILE_CLOCK_TICK_NS (10 * NS_PER_MS)

struct ninja_line {
	struct ninja_step step;
	const char *output;
	int64_t built_from_ns, built_until_ns; /* its build began between these; 0 if unknown */
	int64_t tick_ns;                       /* MTIME may be early by so much */
	uint64_t number;
};

struct ninja_reader {
	FILE *file;
	struct ninja_build *build;
	char text[LINE_BYTES];
	struct ninja_line line;
};

static bool take_number(char **at, int base, char after, uint64_t *number)
{
	char *end;

	*number = strtoull(*at, &end, base);
	if (end == *at || *end != after)
		return false;
	*at = end + 1;
	return true;
}

static bool parse_line(char *at, struct ninja_line *line)
{
	struct ninja_step *step = &line->step;
	uint64_t mtime_ns;

	if (!take_number(&at, 10, '\t', &step->start_ms) ||
	    !take_number(&at, 10, '\t', &step->end_ms) || !take_number(&at, 10, '\t', &mtime_ns) ||
	    step->start_ms > step->end_ms || step->end_ms > INT32_MAX)
		return false;
	line->output = strsep(&at, "\t");

	const bool is_dated = mtime_ns >= LEAST_UNIX_NS && mtime_ns < INT64_MAX / 2;

	/* START and END are rounded down. */
	line->built_from_ns = is_dated ? (int64_t)(mtime_ns - (step->end_ms + 1) * NS_PER_MS) : 0;
	line->built_until_ns = is_dated ? (int64_t)(mtime_ns - step->start_ms * NS_PER_MS) : 0;
	line->tick_ns = mtime_ns % NS_PER_S ? FILE_CLOCK_TICK_NS : NS_PER_S;
	return at && take_number(&at, 16, '\0', &step->command);
}

/* Steps over what is no line of the log, and counts it. */
static bool next_line(struct ninja_reader *reader)
{
	char *text = reader->text;

	while (fgets(text, sizeof(reader->text), reader->file)) {
		const size_t size = strlen(text);

		if (feof(reader->file)) {
			reader->build->is_cut = true;
			break;
		}
		text[strcspn(text, "\r\n")] = '\0';
		if (parse_line(text, &reader->line)) {
			reader->line.number++;
			return true;
		}
		reader->build->bad_bytes += *text == '#' ? 0 : size ?: 1;
	}
	return false;
}

static void start_over(struct ninja_reader *reader)
{
	fseek(reader->file, 0, SEEK_SET);
	reader->line.number = reader->build->bad_bytes = 0;
}

struct last_build {
	int64_t began_ns; /* or a little later; 0 if no line is dated */
	uint64_t tail;    /* from this line on the ends only rise, as they do within one build */
	bool is_shuffled; /* it has a line before the tail, so only the dates tell */
};

static struct last_build find_last_build(struct ninja_reader *reader)
{
	const struct ninja_line *line = &reader->line;
	struct last_build last = {0};
	int64_t latest_ns = 0, before_tail_ns = 0;

	start_over(reader);
	for (uint64_t end_ms = 0; next_line(reader); end_ms = line->step.end_ms) {
		if (line->built_from_ns > last.began_ns)
			last.began_ns = line->built_from_ns;
		if (line->step.end_ms < end_ms) {
			last.tail = line->number;
			before_tail_ns = latest_ns;
		}
		if (line->built_until_ns > latest_ns)
			latest_ns = line->built_until_ns;
	}
	last.is_shuffled = last.began_ns && before_tail_ns >= last.began_ns;
	return last;
}

/* An output that its step left alone has an old date: in the tail, it goes with the line before. */
static void keep_last_build(struct ninja_reader *reader, struct last_build last)
{
	const struct ninja_line *line = &reader->line;
	struct ninja_build *build = reader->build;

	start_over(reader);
	for (bool has_begun = false; next_line(reader);) {
		const bool fits = line->built_until_ns + line->tick_ns >= last.began_ns;
		struct ninja_step step = line->step;

		has_begun |= fits && line->number >= last.tail;
		if (last.is_shuffled ? !fits : !has_begun) {
			build->earlier_lines++;
			continue;
		}
		step.output = build->names.size;
		step.output_count = 1;
		buffer_append(&build->names, line->output, strlen(line->output) + 1);
		buffer_append(&build->steps, &step, sizeof(step));
	}
}

static int compare_commands(const struct ninja_step *a, const struct ninja_step *b)
{
	return a->start_ms != b->start_ms ? (a->start_ms > b->start_ms ? 1 : -1)
	       : a->end_ms != b->end_ms   ? (a->end_ms > b->end_ms ? 1 : -1)
					  : (a->command > b->command) - (a->command < b->command);
}

static int by_start(const void *left, const void *right)
{
	const struct ninja_step *a = left, *b = right;

	return compare_commands(a, b) ?: (a->output > b->output) - (a->output < b->output);
}

/* Joins the outputs of each command, and puts each step on the first lane that is free. */
static void lay_out(struct buffer *steps)
{
	struct ninja_step *kept = BUFFER_ITEMS(steps, struct ninja_step);
	uint64_t busy_until_ms[MOST_LANES] = {0};
	size_t count = 0;

	buffer_sort(steps, sizeof(*kept), by_start);
	buffer_for_each (struct ninja_step, step, steps) {
		uint32_t lane = 0;

		if (count && !compare_commands(&kept[count - 1], step)) {
			kept[count - 1].output_count++;
			continue;
		}
		while (lane < MOST_LANES - 1 && busy_until_ms[lane] > step->start_ms)
			lane++;
		busy_until_ms[lane] = step->end_ms;
		kept[count] = *step;
		kept[count++].lane = lane;
	}
	steps->size = count * sizeof(*kept);
}

int ninja_log_read(int fd, struct ninja_build *build)
{
	const int own = dup(fd);
	struct ninja_reader reader = {own < 0 ? NULL : fdopen(own, "r"), build};
	int err = reader.file ? 0 : -errno;

	*build = (struct ninja_build){0};
	if (!reader.file) {
		if (own >= 0)
			close(own);
		return err;
	}
	start_over(&reader);
	if (fgets(reader.text, sizeof(reader.text), reader.file))
		build->version =
			strtoul(reader.text + strcspn(reader.text, "0123456789"), NULL, 10);
	if (build->version < FIRST_VERSION || build->version > LAST_VERSION)
		err = -EPROTONOSUPPORT;
	if (!err)
		keep_last_build(&reader, find_last_build(&reader));
	if (!err && ferror(reader.file))
		err = -EIO;
	fclose(reader.file);
	lay_out(&build->steps);
	return err ?: build->steps.failed || build->names.failed ? -ENOMEM : 0;
}

void ninja_build_finish(struct ninja_build *build)
{
	buffer_finish(&build->steps);
	buffer_finish(&build->names);
}
