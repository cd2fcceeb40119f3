#include "cli/input/input.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <yajl/yajl_parse.h>

#include "base/text.h"
#include "cli/command.h"
#include "report/text/describe.h"
#include "snapshot/draft.h"
#include "snapshot/figure.h"

#define SCHEMA 1
#define PATH_BYTES 64
#define MOST_DEPTH 64

enum value_kind {
	VALUE_FIGURE,
	VALUE_TEXT,
	VALUE_BOOL,
	VALUE_OBJECT,
	VALUE_ARRAY,
};

struct reader {
	struct draft draft;
	struct span_row span;
	struct trend_row band;
	struct function_row function;
	struct share_row share;
	uint64_t schema, folded, band_peak;
	bool cut, complete, has_spans, has_name;

	/* Where we are, such as ".spans[].name". Too long a key, or an odd one, reads as "?". */
	char path[PATH_BYTES + 4 * MOST_DEPTH];
	size_t stems[MOST_DEPTH]; /* the length of the path of each object or array that is open */
	size_t depth;
	struct phrase fault;
};

#define AT(member) offsetof(struct reader, member)

/* These are read, and the figures of spans and of the run. Other keys are skipped. */
static const struct saved_field {
	const char *path;
	enum value_kind kind;
	size_t at;
} fields[] = {
	{"", VALUE_OBJECT},
	{".spans", VALUE_ARRAY},
	{".spans[]", VALUE_OBJECT},
	{".spans[].name", VALUE_TEXT, AT(span.name)},
	{".spans[].category", VALUE_TEXT, AT(span.category)},
	{".spans[].folded", VALUE_FIGURE, AT(folded)},
	{".schema", VALUE_FIGURE, AT(schema)},
	{".program", VALUE_TEXT, AT(draft.head.program)},
	{".cut", VALUE_BOOL, AT(cut)},
	{".complete", VALUE_BOOL, AT(complete)},
	{".start_ns", VALUE_FIGURE, AT(draft.head.start_ns)},
	{".end_ns", VALUE_FIGURE, AT(draft.head.end_ns)},
	{".gc", VALUE_OBJECT},
	{".heap", VALUE_OBJECT},
	{".heap_profile.bands[].name", VALUE_TEXT, AT(band.name)},
	{".heap_profile.bands[].module", VALUE_TEXT, AT(band.module)},
	{".heap_profile.bands[].peak", VALUE_FIGURE, AT(band_peak)},
	{".stack_samples", VALUE_FIGURE, AT(draft.head.functions.samples)},
	{".sampled_ns", VALUE_FIGURE, AT(draft.head.functions.cpu_ns)},
	{".functions[].name", VALUE_TEXT, AT(function.name)},
	{".functions[].build_id", VALUE_TEXT, AT(function.build_id)},
	{".functions[].self_samples", VALUE_FIGURE, AT(share.self_samples)},
	{".functions[].total_samples", VALUE_FIGURE, AT(share.total_samples)},
	{".functions[].self_ns", VALUE_FIGURE, AT(share.self_ns)},
	{".functions[].total_ns", VALUE_FIGURE, AT(share.total_ns)},
};

static bool is_at(const struct reader *reader, const char *path)
{
	return !strcmp(reader->path, path);
}

static uint64_t *find_figure(const char *path, const struct figure_set *set, void *row)
{
	size_t stem = strlen(set->path);

	if (strncmp(path, set->path, stem) != 0 || path[stem] != '.')
		return NULL;
	for_each_figure (figure, set) {
		if (!strcmp(path + stem + 1, figure_key(figure)))
			return figure_place(figure, row);
	}
	return NULL;
}

/* Where a value of this kind goes. NULL if it is not wanted, or after a fault. */
static void *place_for(struct reader *reader, enum value_kind kind)
{
	static const char *const names[] = {"a number", "a string", "true or false", "an object",
					    "an array"};
	void *place = find_figure(reader->path, &span_figure_set, &reader->span);
	enum value_kind expected = VALUE_FIGURE;

	for_each_run_set (set)
		place = place ? place : find_figure(reader->path, set, &reader->draft.head);
	for (size_t i = 0; !place && i < ARRAY_SIZE(fields); i++) {
		if (is_at(reader, fields[i].path)) {
			place = (char *)reader + fields[i].at;
			expected = fields[i].kind;
		}
	}
	if (!place || kind == expected)
		return place;
	reader->fault = phrase("%s should be %s", *reader->path ? reader->path : "the top level",
			       names[expected]);
	return NULL;
}

/* Each callback returns this. False stops the parser. */
static int is_ok(const struct reader *reader)
{
	return !*reader->fault.text;
}

static int on_boolean(void *context, int value)
{
	bool *place = place_for(context, VALUE_BOOL);

	if (place)
		*place = value;
	return is_ok(context);
}

/* Tools that hold numbers as doubles write 1.5e+17, or 12.0. */
static int on_number(void *context, const char *text, size_t size)
{
	struct reader *reader = context;
	uint64_t *place = place_for(reader, VALUE_FIGURE);

	if (!place)
		return is_ok(reader);

	struct phrase digits = phrase("%.*s", (int)size, text);
	long double value = strtold(digits.text, NULL);

	if (value >= 0 && value <= (long double)UINT64_MAX)
		*place = (uint64_t)value;
	else
		reader->fault = phrase("%s cannot be %.40s", reader->path, digits.text);
	return is_ok(reader);
}

static int on_string(void *context, const unsigned char *text, size_t size)
{
	struct reader *reader = context;
	struct text_ref *place = place_for(reader, VALUE_TEXT);

	if (place)
		*place = draft_add_text(&reader->draft, (struct strview){(const char *)text, size});
	reader->has_name |= place == &reader->span.name;
	return is_ok(reader);
}

static int on_key(void *context, const unsigned char *key, size_t size)
{
	struct reader *reader = context;
	size_t stem = reader->stems[reader->depth - 1];
	char *end = reader->path + stem;

	if (stem + size < PATH_BYTES)
		snprintf(end, size + 2, ".%.*s", (int)size, key);
	if (stem + size >= PATH_BYTES || strcspn(end + 1, ".[") != size)
		memcpy(end, ".?", sizeof(".?"));
	/* Only an address has this key, which may be null. */
	if (is_at(reader, ".functions[].build_id"))
		reader->function.flags |= FUNCTION_UNNAMED;
	return true;
}

static int enter(struct reader *reader, enum value_kind kind)
{
	place_for(reader, kind);
	if (reader->depth == MOST_DEPTH)
		reader->fault = phrase("it is nested more than %d deep", MOST_DEPTH);
	else
		reader->stems[reader->depth++] = strlen(reader->path);
	return is_ok(reader);
}

static int leave(void *context)
{
	struct reader *reader = context;

	reader->path[reader->stems[--reader->depth]] = '\0';
	return true;
}

static int on_array(void *context)
{
	struct reader *reader = context;

	reader->has_spans |= is_at(reader, ".spans");
	if (!enter(reader, VALUE_ARRAY))
		return false;
	memcpy(reader->path + strlen(reader->path), "[]", sizeof("[]"));
	return true;
}

static int on_object(void *context)
{
	struct reader *reader = context;

	if (is_at(reader, ".spans[]")) {
		reader->span = (struct span_row){0};
		figure_set_clear(&span_figure_set, &reader->span);
		reader->folded = 0;
		reader->has_name = false;
	}
	return enter(reader, VALUE_OBJECT);
}

static void add_function(struct reader *reader)
{
	struct draft *draft = &reader->draft;

	reader->share.function = draft->head.functions.rows.count;
	draft_add_row(draft, SNAPSHOT_FUNCTIONS, &reader->function);
	draft_add_to_range(draft, SNAPSHOT_SHARES, &draft->head.functions.rows, &reader->share);
	reader->function = (struct function_row){0};
	reader->share = (struct share_row){0};
}

static int on_object_end(void *context)
{
	struct reader *reader = context;

	leave(reader);
	if (is_at(reader, ".heap_profile.bands[]")) {
		reader->band.peak = (double)reader->band_peak;
		draft_add_row(&reader->draft, SNAPSHOT_BANDS, &reader->band);
		reader->band = (struct trend_row){0};
		reader->band_peak = 0;
	}
	if (is_at(reader, ".functions[]"))
		add_function(reader);
	if (!is_at(reader, ".spans[]"))
		return true;
	if (!reader->has_name)
		reader->fault = phrase("a span has no \"name\"");
	reader->span.folded = min_u64(reader->folded, UINT32_MAX);
	draft_add_row(&reader->draft, SNAPSHOT_SPANS, &reader->span);
	return is_ok(reader);
}

static int parse(const struct input *input, yajl_handle parser)
{
	unsigned char piece[1 << 16];
	yajl_status status = yajl_status_ok;
	uint64_t offset = 0;

	for (ssize_t size = 1; size && status == yajl_status_ok;) {
		size = pread(input->fd, piece, sizeof(piece), (off_t)offset);
		if (size < 0)
			return complain("cannot read %s: %s", input->name, strerror(errno));

		size_t skip = offset ? 0 : text_byte_order_mark((const char *)piece, size);

		status = size ? yajl_parse(parser, piece + skip, size - skip)
			      : yajl_complete_parse(parser);
		offset += status == yajl_status_ok || !size
				  ? (size_t)size
				  : skip + yajl_get_bytes_consumed(parser);
	}
	if (status != yajl_status_error)
		return STATUS_DONE;

	char *cause = (char *)yajl_get_error(parser, false, NULL, 0);

	complain("%s is not valid JSON, at byte %llu: %.*s", input->name,
		 (unsigned long long)offset, cause ? (int)strcspn(cause, "\n") : 0,
		 cause ? cause : "");
	yajl_free_error(parser, (unsigned char *)cause);
	return STATUS_FAILED;
}

static int check(const struct input *input, struct reader *reader)
{
	const struct snapshot *head = &reader->draft.head;
	const char *missing = reader->schema == FIGURE_NONE ? "schema"
			      : !reader->has_spans          ? "spans"
			      : head->end_ns == FIGURE_NONE ? "end_ns"
							    : NULL;

	if (reader->schema != FIGURE_NONE && reader->schema != SCHEMA)
		return complain("%s has schema %llu, and this evtap reads only schema %d",
				input->name, (unsigned long long)reader->schema, SCHEMA);
	if (is_ok(reader) && missing)
		reader->fault = phrase("it has no \"%s\"", missing);
	if (is_ok(reader) && head->start_ns > head->end_ns)
		reader->fault = phrase("it ends before it starts");
	if (is_ok(reader))
		return STATUS_DONE;
	return complain("%s is JSON, but not the output of 'evtap totals --json': %s", input->name,
			reader->fault.text);
}

static void set_flags(struct reader *reader)
{
	struct snapshot *head = &reader->draft.head;

	head->flags = SNAPSHOT_HAS_GC | SNAPSHOT_HAS_SPARKS | (reader->cut ? SNAPSHOT_CUT : 0) |
		      (head->lost_bytes ? SNAPSHOT_DAMAGED : 0);
	if (!reader->complete && snapshot_is_complete(head))
		head->flags |= SNAPSHOT_CUT;
}

int saved_totals_read(const struct input *input, struct snapshot **out)
{
	static const yajl_callbacks callbacks = {
		.yajl_boolean = on_boolean,
		.yajl_number = on_number,
		.yajl_string = on_string,
		.yajl_start_map = on_object,
		.yajl_map_key = on_key,
		.yajl_end_map = on_object_end,
		.yajl_start_array = on_array,
		.yajl_end_array = leave,
	};
	struct reader reader = {.schema = FIGURE_NONE, .complete = true};
	struct snapshot *head = &reader.draft.head;
	yajl_handle parser = yajl_alloc(&callbacks, NULL, &reader);

	if (!parser)
		return complain("out of memory");
	head->end_ns = head->events = head->unix_ns_at_zero = FIGURE_NONE;
	head->cpu_ns = head->cpu_wait_ns = FIGURE_NONE;
	for_each_run_set (set) {
		if (set->needs)
			figure_set_clear(set, head);
	}

	int status = parse(input, parser);

	yajl_free(parser);
	if (!status)
		status = check(input, &reader);
	set_flags(&reader);
	reader.draft.failed |= status != STATUS_DONE;
	if (draft_seal(&reader.draft, out) && !status)
		return complain("out of memory");
	return status;
}
