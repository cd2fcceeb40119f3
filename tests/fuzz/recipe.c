/*
 * A recipe is a series of steps. Most are an event: its type, its capability, how time moves and
 * its fields, each in a byte or so. The rest repeat earlier steps, or start the log anew.
 */
#include <inttypes.h>
#include <string.h>

#include "eventlog/format.h"
#include "tests/fuzz/fuzz.h"

#define STEPS_MAX 4000
#define BYTES_MAX (1 << 20)
#define STEP_REPEAT 0xfe
#define STEP_RESTART 0xff
#define FIELD_SERIAL 0xbf /* a number that has not come before */

/*
 * A digit is a number of so many bytes, s a site, T a time not long ago, z a string with its NUL
 * and r one without. The bytes that a fixed size has left are zero. The first few are picked most
 * often.
 */
#define COMMON_LAYOUTS 20
static const struct event_recipe {
	uint16_t type;
	const char *fields;
} layouts[] = {
	{EVENT_USER_MESSAGE, "r"},
	{EVENT_CREATE_THREAD, "4"},
	{EVENT_RUN_THREAD, "4"},
	{EVENT_STOP_THREAD, "424"},
	{EVENT_THREAD_WAKEUP, "42"},
	{EVENT_GC_START, ""},
	{EVENT_GC_END, ""},
	{EVENT_GC_STATS, "428884888"},
	{EVENT_HEAP_ALLOCATED, "48"},
	{EVENT_HEAP_LIVE, "48"},
	{EVENT_THREAD_LABEL, "4r"},
	{EVENT_SITE, "s4zzz"},
	{EVENT_SPAN_BEGIN, "4s"},
	{EVENT_SPAN_END, "4s"},
	{EVENT_MARK, "4s"},
	{EVENT_COUNTER, "4s8"},
	{EVENT_HEAP_SAMPLE_BEGIN, "8"},
	{EVENT_HEAP_SAMPLE_LABEL, "18z"},
	{EVENT_HEAP_SAMPLE_END, "8"},
	{EVENT_NATIVE_STATE, "4114r"},

	{EVENT_MIGRATE_THREAD, "42"},
	{EVENT_CAP_CREATE, "2"},
	{EVENT_CAP_DISABLE, "2"},
	{EVENT_CAP_ENABLE, "2"},
	{EVENT_RTS_IDENTIFIER, "4r"},
	{EVENT_PROGRAM_ARGS, "4zzz"},
	{EVENT_PROCESS_ID, "44"},
	{EVENT_SPARK_COUNTERS, "8888888"},
	{EVENT_WALL_CLOCK, "484"},
	{EVENT_HEAP_SIZE, "48"},
	{EVENT_BLOCKS_SIZE, "48"},
	{EVENT_HEAP_INFO, "428888"},
	{EVENT_HEAP_PROFILE_BEGIN, "184zzzzzzz"},
	{EVENT_COST_CENTRE, "4zzz1"},
	{EVENT_HEAP_SAMPLE_STACK, "181444"},
	{EVENT_HEAP_BIO_SAMPLE_BEGIN, "8T"},
	{EVENT_TIME_SAMPLE, "481444"},
	{EVENT_INFO_TABLE, "8zzzzzz"},
	{EVENT_NONMOVING_CENSUS, "2444"},
	{EVENT_TICKY_DEFINITION, "82zz8z"},
	{EVENT_NATIVE_THREAD, "4r"},
	{EVENT_LOST, "2488"},
	{EVENT_CARRIED_THREAD, "4112TT"},
	{EVENT_CARRIED_SPAN, "422T8888rr"},
	{EVENT_CHECKPOINT_END, "T4"},
	{EVENT_CACHE_HIT, "4s"},
	{EVENT_TEXT, "4r"},
	{EVENT_FOREIGN, "2r"},
	{EVENT_SPAN_ABANDON, "4s"},
	{EVENT_DETAILED_BEGIN, "4s8r"},
	{EVENT_DETAILED_END, "4sT1"},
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
};

struct kitchen {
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

static void put_string(struct kitchen *kitchen, struct fuzz_input *recipe, struct buffer *out)
{
	uint8_t choice = fuzz_byte(recipe);
	struct fuzz_input raw = fuzz_take(recipe, choice < 0xe0 ? 0 : choice - 0xe0);
	const char *word = choice < 0xe0 ? words[choice % ARRAY_SIZE(words)] : "";
	char serial[24];

	buffer_append(out, word, strlen(word));
	buffer_append(out, raw.at, raw.size);
	if (choice >> 4 == 0xc)
		buffer_append(out, serial, sprintf(serial, "%" PRIu64, kitchen->serial++));
	for (int i = 0; choice >> 4 == 0xd && i < 500; i++)
		buffer_append(out, "λ", 2);
}

static void put_field(struct kitchen *kitchen, struct fuzz_input *recipe, char field,
		      struct buffer *out)
{
	if (field == 'z' || field == 'r') {
		put_string(kitchen, recipe, out);
		buffer_append(out, NULL, field == 'z');
		return;
	}

	bool serial = recipe->size && *recipe->at == FIELD_SERIAL;
	uint64_t value = fuzz_number(recipe);

	if (serial)
		value = kitchen->serial++;
	else if (field == 'T' && value < ARRAY_SIZE(kitchen->recent_ns))
		value = kitchen->recent_ns[value];
	if (field == 's') /* a table of the largest takes long to clear */
		value %= 5000;
	put_number(out, value, field == 'T' ? 8 : field == 's' ? 4 : field - '0');
}

/* The common ones, then any type that our own header declares. */
static struct event_recipe pick_layout(const struct format *format, uint8_t step)
{
	struct declaration declared = {0};
	size_t cursor = 0;

	if (step < 0x80)
		return layouts[step % COMMON_LAYOUTS];
	for (int i = 0x80; i <= step && format_next_declaration(format, &cursor, &declared); i++)
		continue;
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		if (layouts[i].type == declared.type)
			return layouts[i];
	}

	int32_t size = declared.size;

	return (struct event_recipe){declared.type, size < 0    ? "r"
						    : size == 0 ? ""
						    : size == 2 ? "2"
						    : size < 8  ? "42"
								: "8888"};
}

static void move_time(struct kitchen *kitchen, struct fuzz_input *recipe)
{
	uint8_t move = fuzz_byte(recipe);

	memmove(kitchen->recent_ns + 1, kitchen->recent_ns,
		sizeof(kitchen->recent_ns) - sizeof(uint64_t));
	kitchen->recent_ns[0] = kitchen->time_ns;
	if (move < 0xf0)
		kitchen->time_ns += (uint64_t)(move % 8)
				    << (move < 0x80 ? move / 4 : move / 8 + 16);
	else if (move < 0xf8)
		kitchen->time_ns -= min_u64(kitchen->time_ns, fuzz_number(recipe));
	else
		kitchen->time_ns = fuzz_number(recipe);
}

static void open_block(struct kitchen *kitchen, uint16_t cap)
{
	kitchen->cap = cap;
	kitchen->marker_at = kitchen->log->size;
	put_number(kitchen->log, EVENT_BLOCK_MARKER, 2);
	put_number(kitchen->log, kitchen->time_ns, 8);
	buffer_append(kitchen->log, NULL, 12);
	put_number(kitchen->log, cap, 2);
}

static void put_event(struct kitchen *kitchen, struct fuzz_input *recipe, uint8_t step)
{
	struct event_recipe layout = pick_layout(kitchen->format, step);
	int32_t size = format_payload_size(kitchen->format, layout.type);
	struct buffer *log = kitchen->log, payload = {0};
	uint8_t place = fuzz_byte(recipe);
	uint16_t cap = place >= 0xf0 ? fuzz_number(recipe) : place % 3 == 2 ? CAP_NONE : place % 3;

	move_time(kitchen, recipe);
	for (const char *field = layout.fields; *field; field++)
		put_field(kitchen, recipe, *field, &payload);
	if (place >> 4 == 0xe)
		payload.size = min_u64(payload.size, place % 16);
	if (size >= 0) {
		buffer_extend_to(&payload, size);
		payload.size = size;
	}
	if (!kitchen->marker_at || cap != kitchen->cap)
		open_block(kitchen, cap);
	put_number(log, layout.type, 2);
	put_number(log, kitchen->time_ns, 8);
	put_number(log, payload.size, size < 0 ? 2 : 0);
	buffer_append(log, payload.bytes, payload.size);
	buffer_finish(&payload);
	REQUIRE(!log->failed);
	store_be64(store_be32(log->bytes + kitchen->marker_at + WIRE_FIXED_HEAD,
			      log->size - kitchen->marker_at),
		   kitchen->time_ns);
}

static bool has_room(const struct kitchen *kitchen)
{
	return kitchen->steps < STEPS_MAX && kitchen->log->size < BYTES_MAX;
}

static void take_step(struct kitchen *kitchen, struct fuzz_input *recipe)
{
	uint8_t step = fuzz_byte(recipe);

	kitchen->steps++;
	if (step != STEP_RESTART) {
		put_event(kitchen, recipe, step);
		return;
	}
	put_number(kitchen->log, EVENT_END_OF_DATA, fuzz_byte(recipe) % 2 ? 2 : 0);
	buffer_append(kitchen->log, kitchen->format->header, kitchen->format->header_size);
	kitchen->marker_at = 0;
}

void recipe_cook(struct fuzz_input recipe, struct buffer *log)
{
	static struct format *format;

	REQUIRE(format || !format_create_own(&format));

	struct kitchen kitchen = {log, format};

	buffer_append(log, format->header, format->header_size);
	while (recipe.size && has_room(&kitchen)) {
		if (*recipe.at != STEP_REPEAT) {
			take_step(&kitchen, &recipe);
			continue;
		}
		fuzz_byte(&recipe);

		unsigned times = 1u << fuzz_byte(&recipe) % 12;
		struct fuzz_input body = fuzz_take(&recipe, fuzz_byte(&recipe) % 32);

		while (times--) {
			for (struct fuzz_input left = body; left.size && has_room(&kitchen);)
				take_step(&kitchen, &left);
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
