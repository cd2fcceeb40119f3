/*
 * A recipe is a series of steps. Most are an event: its type, its capability, how time moves and
 * its fields, each in a byte or so. The rest repeat earlier steps, or start the log anew.
 */
#include <inttypes.h>
#include <string.h>

#include "eventlog/format.h"
#include "eventlog/types.h"
#include "tests/fuzz/fuzz.h"

#define STEPS_MAX 4000
#define BYTES_MAX (1 << 20)
#define STEP_REPEAT 0xfe
#define STEP_RESTART 0xff
#define FIELD_SERIAL 0xbf /* a number that has not come before */

/* Half of all steps pick one of these. */
static const uint16_t common_types[] = {
	EVENT_USER_MESSAGE,    EVENT_CREATE_THREAD,     EVENT_RUN_THREAD,
	EVENT_STOP_THREAD,     EVENT_THREAD_WAKEUP,     EVENT_GC_START,
	EVENT_GC_END,          EVENT_GC_STATS,          EVENT_HEAP_ALLOCATED,
	EVENT_HEAP_LIVE,       EVENT_THREAD_LABEL,      EVENT_SITE,
	EVENT_SPAN_BEGIN,      EVENT_SPAN_END,          EVENT_MARK,
	EVENT_COUNTER,         EVENT_HEAP_SAMPLE_BEGIN, EVENT_HEAP_SAMPLE_LABEL,
	EVENT_HEAP_SAMPLE_END, EVENT_NATIVE_STATE,      EVENT_USER_BINARY,
};

static const char *const words[] = {
	"START a",
	"STOP a",
	"START b",
	"STOP b",
	"START 1 a",
	"STOP 1 a",
	"START -2 b",
	"STOP -2 b",
	"a",
	"b",
	"",
	"0x1",
	"GC",
	"IOManager on cap 0",
	"<\"&\033\xff\\",
	"λ 字",
	"GHC:started: a [M]",
	"GHC:finished: a [M]",
	"ot1 begin span a",
	"ot1 end span",
	"ot2 begin span 1 a",
	"ot2 end span 1",
	"ot2 set spanid 1 a",
	"ot2 begin span 2 b",
	"ot2 set parent 2 b a",
	"ot2 set tag 2 error a",
	"ot2 add event 1 a ",
	"ot2 metric create Counter 1 a",
	"ot2 metric capture 1 -1",
	"OT\3\1serial 1a",
	"OT\3\2serial 1",
	"OT\3\3serial 1",
	"OT\3\5serial 1span id.trace id",
	"OT\3\7serial 1span id.",
	"OT\3\10\1serial 1a",
	"OT\3\11serial 1amount 1",
};

struct generator {
	struct buffer *log;
	const struct format *format;
	uint64_t time_ns, recent_ns[8], serial;
	size_t steps, marker_at; /* 0 while no block is open */
	uint16_t cap;
};

static void put_number(struct buffer *out, uint64_t value, size_t size)
{
	uint8_t bytes[8];

	store_be64(bytes, value);
	buffer_append(out, bytes + 8 - size, size);
}

static void put_string(struct generator *generator, struct fuzz_input *recipe, struct buffer *out)
{
	uint8_t choice = fuzz_byte(recipe);
	struct fuzz_input raw = fuzz_take(recipe, choice < 0xe0 ? 0 : choice - 0xe0);
	const char *word = choice < 0xe0 ? words[choice % ARRAY_SIZE(words)] : "";
	char serial[24];

	buffer_append(out, word, strlen(word));
	buffer_append(out, raw.at, raw.size);
	if (choice >> 4 == 0xc)
		buffer_append(out, serial, sprintf(serial, "%" PRIu64, generator->serial++));
	for (int i = 0; choice >> 4 == 0xd && i < 500; i++)
		buffer_append(out, "λ", 2);
}

static void put_field(struct generator *generator, struct fuzz_input *recipe,
		      const struct event_field *field, struct buffer *out)
{
	if (!field->bytes) {
		const bool terminated = field->kind == FIELD_STRINGS;

		for (int count = terminated ? 1 + fuzz_byte(recipe) % 7 : 1; count; count--) {
			put_string(generator, recipe, out);
			buffer_append(out, NULL, terminated);
		}
		return;
	}

	bool serial = recipe->size && *recipe->at == FIELD_SERIAL;
	uint64_t value = fuzz_number(recipe);

	if (serial)
		value = generator->serial++;
	else if (field->kind == FIELD_TIME && value < ARRAY_SIZE(generator->recent_ns))
		value = generator->recent_ns[value];
	if (field->kind == FIELD_SITE) /* a table of the largest takes long to clear */
		value %= 5000;
	put_number(out, value, field->bytes);
}

/* The common ones, then any type that our own header declares. */
static uint16_t pick_type(const struct format *format, uint8_t step)
{
	struct declaration declared = {0};
	size_t cursor = 0;

	if (step < 0x80)
		return common_types[step % ARRAY_SIZE(common_types)];
	for (int i = 0x80; i <= step && format_next_declaration(format, &cursor, &declared); i++)
		continue;
	return declared.type;
}

static void move_time(struct generator *generator, struct fuzz_input *recipe)
{
	uint8_t move = fuzz_byte(recipe);

	memmove(generator->recent_ns + 1, generator->recent_ns,
		sizeof(generator->recent_ns) - sizeof(uint64_t));
	generator->recent_ns[0] = generator->time_ns;
	if (move < 0xf0)
		generator->time_ns += (uint64_t)(move % 8)
				      << (move < 0x80 ? move / 4 : move / 8 + 16);
	else if (move < 0xf8)
		generator->time_ns -= min_u64(generator->time_ns, fuzz_number(recipe));
	else
		generator->time_ns = fuzz_number(recipe);
}

static void open_block(struct generator *generator, uint16_t cap)
{
	generator->cap = cap;
	generator->marker_at = generator->log->size;
	put_number(generator->log, EVENT_BLOCK_MARKER, 2);
	put_number(generator->log, generator->time_ns, 8);
	buffer_append(generator->log, NULL, 12);
	put_number(generator->log, cap, 2);
}

static void put_event(struct generator *generator, struct fuzz_input *recipe, uint8_t step)
{
	const uint16_t type = pick_type(generator->format, step);
	int32_t size = format_payload_size(generator->format, type);
	struct buffer *log = generator->log, payload = {0};
	uint8_t place = fuzz_byte(recipe);
	uint16_t cap = place >= 0xf0 ? fuzz_number(recipe) : place % 3 == 2 ? CAP_NONE : place % 3;

	move_time(generator, recipe);
	for (const struct event_field *field = event_fields[type]; field->kind; field++)
		put_field(generator, recipe, field, &payload);
	if (place >> 4 == 0xe)
		payload.size = min_u64(payload.size, place % 16);
	if (size >= 0) {
		buffer_extend_to(&payload, size);
		payload.size = size;
	}
	if (!generator->marker_at || cap != generator->cap)
		open_block(generator, cap);
	put_number(log, type, 2);
	put_number(log, generator->time_ns, 8);
	put_number(log, payload.size, size < 0 ? 2 : 0);
	buffer_append(log, payload.bytes, payload.size);
	buffer_finish(&payload);
	REQUIRE(!log->failed);
	store_be64(store_be32(log->bytes + generator->marker_at + WIRE_FIXED_HEAD,
			      log->size - generator->marker_at),
		   generator->time_ns);
}

static bool has_room(const struct generator *generator)
{
	return generator->steps < STEPS_MAX && generator->log->size < BYTES_MAX;
}

static void take_step(struct generator *generator, struct fuzz_input *recipe)
{
	uint8_t step = fuzz_byte(recipe);

	generator->steps++;
	if (step != STEP_RESTART) {
		put_event(generator, recipe, step);
		return;
	}
	put_number(generator->log, EVENT_END_OF_DATA, fuzz_byte(recipe) % 2 ? 2 : 0);
	buffer_append(generator->log, generator->format->header, generator->format->header_size);
	generator->marker_at = 0;
}

void recipe_cook(struct fuzz_input recipe, struct buffer *log)
{
	static struct format *format;

	REQUIRE(format || !format_create_own(&format));

	struct generator generator = {log, format};

	buffer_append(log, format->header, format->header_size);
	while (recipe.size && has_room(&generator)) {
		if (*recipe.at != STEP_REPEAT) {
			take_step(&generator, &recipe);
			continue;
		}
		fuzz_byte(&recipe);

		unsigned times = 1u << fuzz_byte(&recipe) % 12;
		struct fuzz_input body = fuzz_take(&recipe, fuzz_byte(&recipe) % 32);

		while (times--) {
			for (struct fuzz_input left = body; left.size && has_room(&generator);)
				take_step(&generator, &left);
		}
	}
	put_number(log, EVENT_END_OF_DATA, 2);
}

void recipe_cook_plain(struct buffer *log)
{
	uint8_t recipe[12000];
	uint32_t state = 1;

	for (size_t i = 0; i < sizeof(recipe); i++) {
		state = state * 1664525 + 1013904223;
		recipe[i] = i % 23 ? state >> 25 : 0x80 + (state >> 28);
	}
	recipe_cook((struct fuzz_input){recipe, sizeof(recipe)}, log);
}
