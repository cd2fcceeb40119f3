/* pprof's profile.proto, not compressed. A function's index plus 1 is its id and its location's. */
#include <errno.h>
#include <string.h>

#include "base/protobuf.h"
#include "base/text.h"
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
	struct buffer fields; /* of the profile, not yet written */
};

static uint64_t name_of(uint32_t function)
{
	return WORD_PROGRAM + 1 + 2 * (uint64_t)function;
}

static void put_pair(struct buffer *to, unsigned field, uint64_t first, uint64_t second)
{
	const size_t start = protobuf_begin(to, field);

	protobuf_put_number(to, PAIR_FIRST, first);
	protobuf_put_number(to, PAIR_SECOND, second);
	protobuf_end(to, start);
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
	protobuf_put_bytes(&writer->fields, PROFILE_STRING, harmless, strlen(harmless));
	flush(writer);
}

static void write_head(struct pprof_writer *writer, const struct stack_profile *profile)
{
	const struct snapshot *snapshot = profile->snapshot;
	struct buffer *fields = &writer->fields;

	put_pair(fields, PROFILE_SAMPLE_TYPE, WORD_SAMPLES, WORD_COUNT);
	put_pair(fields, PROFILE_SAMPLE_TYPE, WORD_CPU, WORD_NS);
	put_pair(fields, PROFILE_PERIOD_TYPE, WORD_CPU, WORD_NS);
	protobuf_put_number(fields, PROFILE_PERIOD,
			    profile->shares.cpu_ns / (profile->shares.samples ?: 1));
	if (snapshot->unix_ns_at_zero != FIGURE_NONE)
		protobuf_put_number(fields, PROFILE_TIME_NANOS,
				    snapshot->unix_ns_at_zero + snapshot->start_ns);
	protobuf_put_number(fields, PROFILE_DURATION_NANOS, snapshot_length_ns(snapshot));

	const size_t start = protobuf_begin(fields, PROFILE_MAPPING);

	protobuf_put_number(fields, MAPPING_ID, 1);
	protobuf_put_number(fields, MAPPING_FILE, WORD_PROGRAM);
	protobuf_put_number(fields, MAPPING_HAS_FUNCTIONS, true);
	protobuf_end(fields, start);
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		write_string(writer, words[i]);
	write_string(writer, snapshot_text(snapshot, snapshot->program));
}

static void write_function(struct pprof_writer *writer, const struct snapshot *snapshot,
			   uint32_t index)
{
	const struct function_row *function = snapshot_function(snapshot, index);
	struct buffer *fields = &writer->fields;

	if (!(function->flags & FUNCTION_IS_SPAN)) {
		size_t start = protobuf_begin(fields, PROFILE_FUNCTION);

		protobuf_put_number(fields, PPROF_FUNCTION_ID, index + 1);
		protobuf_put_number(fields, PPROF_FUNCTION_NAME, name_of(index));
		protobuf_put_number(fields, PPROF_FUNCTION_FILE, name_of(index) + 1);
		protobuf_put_number(fields, PPROF_FUNCTION_LINE, function->line);
		protobuf_end(fields, start);
		start = protobuf_begin(fields, PROFILE_LOCATION);
		protobuf_put_number(fields, LOCATION_ID, index + 1);
		protobuf_put_number(fields, LOCATION_MAPPING, 1);
		put_pair(fields, LOCATION_LINE, index + 1, function->line);
		protobuf_end(fields, start);
	}
	write_string(writer, snapshot_text(snapshot, function->name));
	write_string(writer, snapshot_text(snapshot, function->file));
}

static void write_sample(struct pprof_writer *writer, const struct stack_profile *profile,
			 const struct stack_row *stack)
{
	size_t depth, spans = 0;
	const uint32_t *frames = stack_profile_frames(profile, stack, &depth);
	struct buffer *fields = &writer->fields;
	const size_t start = protobuf_begin(fields, PROFILE_SAMPLE);

	for (; spans < depth &&
	       snapshot_function(profile->snapshot, frames[spans])->flags & FUNCTION_IS_SPAN;
	     spans++)
		put_pair(fields, SAMPLE_LABEL, WORD_SPAN, name_of(frames[spans]));
	while (depth > spans)
		protobuf_put_number(fields, SAMPLE_LOCATIONS, frames[--depth] + 1);
	protobuf_put_number(fields, SAMPLE_VALUES, stack->samples);
	protobuf_put_number(fields, SAMPLE_VALUES, stack->cpu_ns);
	protobuf_end(fields, start);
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
	return err;
}
