/* pprof's profile.proto, not compressed. A function's index plus 1 is its id and its location's. */
#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "base/varint.h"
#include "report/profile/profile.h"

/* The numbers of the fields that we write. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_TIME_NANOS = 9,
	PROFILE_DURATION_NANOS,
	PROFILE_PERIOD_TYPE,
	PROFILE_PERIOD,
};
enum {
	PAIR_FIRST = 1,
	PAIR_SECOND
}; /* a type and its unit, a label, or a function and a line */
enum {
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES,
	SAMPLE_LABEL
};
enum {
	MAPPING_ID = 1,
	MAPPING_FILE = 5,
	MAPPING_HAS_FUNCTIONS = 7
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING,
	LOCATION_LINE = 4
};
enum {
	PPROF_FUNCTION_ID = 1,
	PPROF_FUNCTION_NAME,
	PPROF_FUNCTION_FILE = 4,
	PPROF_FUNCTION_LINE
};

/* The string table has these, then the program, and then each function's name and file. */
enum {
	WORD_EMPTY,
	WORD_SAMPLES,
	WORD_COUNT,
	WORD_CPU,
	WORD_NS,
	WORD_SPAN,
	WORD_PROGRAM
};
static const char *const words[] = {"", "samples", "count", "cpu", "nanoseconds", "span"};

struct pprof_writer {
	FILE *out;
	struct buffer fields, message,
		inner; /* of the profile, and those one and two levels down */
};

static uint64_t name_of(uint32_t function)
{
	return WORD_PROGRAM + 1 + 2 * (uint64_t)function;
}

static void put_varint(struct buffer *to, uint64_t value)
{
	uint8_t *room = buffer_reserve(to, VARINT_MAX);

	if (room)
		to->size += varint_put(room, value) - room;
}

static void put_number(struct buffer *to, unsigned field, uint64_t value)
{
	put_varint(to, field << 3);
	put_varint(to, value);
}

static void put_bytes(struct buffer *to, unsigned field, const void *bytes, size_t size)
{
	put_varint(to, field << 3 | 2);
	put_varint(to, size);
	buffer_append(to, bytes, size);
}

/* Empties `from`. */
static void put_nested(struct buffer *to, unsigned field, struct buffer *from)
{
	put_bytes(to, field, from->bytes, from->size);
	to->failed |= from->failed;
	from->size = 0;
}

static void put_pair(struct pprof_writer *writer, struct buffer *to, unsigned field, uint64_t first,
		     uint64_t second)
{
	put_number(&writer->inner, PAIR_FIRST, first);
	put_number(&writer->inner, PAIR_SECOND, second);
	put_nested(to, field, &writer->inner);
}

static void flush(struct pprof_writer *writer)
{
	if (!writer->fields.failed)
		fwrite(writer->fields.bytes, 1, writer->fields.size, writer->out);
	writer->fields.size = 0;
}

/* The format demands UTF-8, and its readers print names to a terminal as they are. */
static void write_string(struct pprof_writer *writer, const char *text)
{
	char harmless[8 * FUNCTION_TEXT_MAX];

	text_fit(harmless, sizeof(harmless), text, SIZE_MAX);
	put_bytes(&writer->fields, PROFILE_STRING, harmless, strlen(harmless));
	flush(writer);
}

static void write_head(struct pprof_writer *writer, const struct stack_profile *profile)
{
	const struct snapshot *snapshot = profile->snapshot;
	struct buffer *fields = &writer->fields;

	put_pair(writer, fields, PROFILE_SAMPLE_TYPE, WORD_SAMPLES, WORD_COUNT);
	put_pair(writer, fields, PROFILE_SAMPLE_TYPE, WORD_CPU, WORD_NS);
	put_pair(writer, fields, PROFILE_PERIOD_TYPE, WORD_CPU, WORD_NS);
	put_number(fields, PROFILE_PERIOD, profile->shares.cpu_ns / (profile->shares.samples ?: 1));
	if (snapshot->unix_ns_at_zero != FIGURE_NONE)
		put_number(fields, PROFILE_TIME_NANOS,
			   snapshot->unix_ns_at_zero + snapshot->start_ns);
	put_number(fields, PROFILE_DURATION_NANOS, snapshot_length_ns(snapshot));
	put_number(&writer->message, MAPPING_ID, 1);
	put_number(&writer->message, MAPPING_FILE, WORD_PROGRAM);
	put_number(&writer->message, MAPPING_HAS_FUNCTIONS, true);
	put_nested(fields, PROFILE_MAPPING, &writer->message);
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		write_string(writer, words[i]);
	write_string(writer, snapshot_text(snapshot, snapshot->program));
}

static void write_function(struct pprof_writer *writer, const struct snapshot *snapshot,
			   uint32_t index)
{
	const struct function_row *function = snapshot_function(snapshot, index);
	struct buffer *message = &writer->message;

	if (!(function->flags & FUNCTION_IS_SPAN)) {
		put_number(message, PPROF_FUNCTION_ID, index + 1);
		put_number(message, PPROF_FUNCTION_NAME, name_of(index));
		put_number(message, PPROF_FUNCTION_FILE, name_of(index) + 1);
		put_number(message, PPROF_FUNCTION_LINE, function->line);
		put_nested(&writer->fields, PROFILE_FUNCTION, message);
		put_number(message, LOCATION_ID, index + 1);
		put_number(message, LOCATION_MAPPING, 1);
		put_pair(writer, message, LOCATION_LINE, index + 1, function->line);
		put_nested(&writer->fields, PROFILE_LOCATION, message);
	}
	write_string(writer, snapshot_text(snapshot, function->name));
	write_string(writer, snapshot_text(snapshot, function->file));
}

static void write_sample(struct pprof_writer *writer, const struct stack_profile *profile,
			 const struct stack_row *stack)
{
	size_t depth, spans = 0;
	const uint32_t *frames = stack_profile_frames(profile, stack, &depth);

	for (; spans < depth &&
	       snapshot_function(profile->snapshot, frames[spans])->flags & FUNCTION_IS_SPAN;
	     spans++)
		put_pair(writer, &writer->message, SAMPLE_LABEL, WORD_SPAN, name_of(frames[spans]));
	while (depth > spans)
		put_varint(&writer->inner, frames[--depth] + 1);
	put_nested(&writer->message, SAMPLE_LOCATIONS, &writer->inner);
	put_varint(&writer->inner, stack->samples);
	put_varint(&writer->inner, stack->cpu_ns);
	put_nested(&writer->message, SAMPLE_VALUES, &writer->inner);
	put_nested(&writer->fields, PROFILE_SAMPLE, &writer->message);
	flush(writer);
}

int stack_profile_write_pprof(FILE *out, const struct stack_profile *profile)
{
	struct pprof_writer writer = {out};

	write_head(&writer, profile);
	for (size_t i = 0; i < snapshot_count(profile->snapshot, SNAPSHOT_FUNCTIONS); i++)
		write_function(&writer, profile->snapshot, i);
	buffer_for_each (const struct stack_row, stack, &profile->stacks)
		write_sample(&writer, profile, stack);

	const int err = writer.fields.failed ? -ENOMEM : 0;

	buffer_finish(&writer.fields);
	buffer_finish(&writer.message);
	buffer_finish(&writer.inner);
	return err;
}
