#include "collector/samples/frames.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "collector/samples/naming.h"

/* The rest are kept for "other code in X". */
#define ADDRESS_IDS (FUNCTION_IDS - CODE_OBJECT_IDS - 1)
/* The addresses of one stripped file leave ids for the functions of others. */
#define UNNAMED_IDS_PER_OBJECT 40000
#define ANSWERS_AT_ONCE 512
/* A file on a server that does not answer must not keep a program from ending. */
#define WAIT_NS (3 * NS_PER_S)

/* A key is an object's id, and below it a position in its file. */
#define POSITION_BITS 48
#define POSITION_MAX ((UINT64_C(1) << POSITION_BITS) - 1)

struct named_range {
	uint64_t start, end; /* keys */
	uint32_t id;
};

/*
 * A new address gets a new id at once. Its answer says how far its function reaches, and from then
 * on all of that range gets the first id that had the same name.
 */
struct frame_table {
	struct code_library *library;
	struct naming_job *job;
	struct buffer ranges; /* in order */
	struct map by_key;    /* the ids of addresses that are in no range */
	struct map by_name;
	struct buffer queries; /* not yet sent */
	uint32_t ids, unknown_id;
	bool is_asking, has_told;
};

void code_library_finish(struct code_library *library)
{
	naming_destroy(library->naming);
	library->naming = NULL;
}

struct frame_table *frame_table_create(struct code_library *library, pid_t pid, int early_fd)
{
	struct frame_table *table = calloc(1, sizeof(*table));
	struct naming_job *job = calloc(1, sizeof(*job));

	if (!table || !job) {
		free(table);
		free(job);
		return NULL;
	}
	if (!library->naming)
		library->naming = naming_create(library->may_load_libraries);
	job->maps = (struct code_maps){pid, early_fd};
	*table = (struct frame_table){library, job};
	return table;
}

void frame_table_destroy(struct frame_table *table)
{
	if (!table)
		return;
	naming_discard(table->library->naming, table->job);
	buffer_finish(&table->ranges);
	map_finish(&table->by_key);
	map_finish(&table->by_name);
	buffer_finish(&table->queries);
	free(table);
}

static uint64_t key_of(const struct code_object *object, uint64_t position)
{
	return (uint64_t)object->id << POSITION_BITS | min_u64(position, POSITION_MAX);
}

/* The index of the first range that ends after the key. */
static size_t find_range(const struct frame_table *table, uint64_t key)
{
	size_t low = 0, high = BUFFER_COUNT(&table->ranges, struct named_range);

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (BUFFER_ITEMS(&table->ranges, struct named_range)[middle].end <= key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* 0 if it has none. */
static uint32_t find_id(const struct frame_table *table, uint64_t key)
{
	const struct named_range *ranges = BUFFER_ITEMS(&table->ranges, struct named_range);
	const size_t at = find_range(table, key);

	return at < BUFFER_COUNT(&table->ranges, struct named_range) && ranges[at].start <= key
		       ? ranges[at].id
		       : (uintptr_t)map_get(&table->by_key, key);
}

static uint32_t ask(struct frame_table *table, struct name_query query)
{
	query.id = table->ids + 1;
	return buffer_append(&table->queries, &query, sizeof(query)) ? ++table->ids
								     : FUNCTION_ID_GAP;
}

uint32_t frame_table_id(struct frame_table *table, uint64_t address, bool is_return)
{
	uint64_t offset;
	struct code_object *object = code_maps_find(&table->job->maps, address, &offset);

	if (!object)
		return table->unknown_id
			       ?: (table->unknown_id = ask(table, (struct name_query){0}));

	const uint64_t position = object->inode ? code_position(offset, is_return) : 0;
	uintptr_t id = find_id(table, key_of(object, position));

	if (id)
		return id;
	if (table->ids >= ADDRESS_IDS || object->unnamed_ids >= UNNAMED_IDS_PER_OBJECT)
		return object->other_id
			       ?: (object->other_id = ask(table, (struct name_query){
									 .is_other = true,
									 .object = object,
								 }));
	id = ask(table, (struct name_query){.object = object, .position = position});
	if (id)
		map_put(&table->by_key, key_of(object, position), (void *)id);
	return id;
}

void frame_table_forget_addresses(struct frame_table *table)
{
	code_maps_forget(&table->job->maps);
}

/* Ranges never overlap: one that would is left out, and its address keeps its own id. */
static void add_range(struct frame_table *table, struct named_range range)
{
	const size_t at = find_range(table, range.start);
	const size_t count = BUFFER_COUNT(&table->ranges, struct named_range);

	if (range.start >= range.end ||
	    (at < count &&
	     BUFFER_ITEMS(&table->ranges, struct named_range)[at].start < range.end) ||
	    !buffer_append(&table->ranges, NULL, sizeof(range)))
		return;

	struct named_range *place = BUFFER_ITEMS(&table->ranges, struct named_range) + at;

	memmove(place + 1, place, (count - at) * sizeof(range));
	*place = range;
}

static void remember(struct frame_table *table, const struct name_answer *answer,
		     struct strview strings)
{
	const struct code_name *found = &answer->found;
	struct code_object *object = answer->query.object;

	if (!*found->name) {
		object->unnamed_ids++;
		return;
	}

	const uint64_t hash = strview_hash(strings, object->id << 8 | found->flags);
	uintptr_t id = (uintptr_t)map_get(&table->by_name, hash);

	if (!id)
		map_put(&table->by_name, hash, (void *)(id = answer->query.id));
	add_range(table, (struct named_range){key_of(object, found->start),
					      key_of(object, found->end), id});
}

#define PAIR_SIZE (2 * CODE_NAME_SIZE + STRVIEW_PADDING)

static struct strview join(char pair[PAIR_SIZE], const char *first, const char *second)
{
	return (struct strview){pair, 1 + snprintf(pair, PAIR_SIZE, "%.*s%c%s", CODE_NAME_SIZE - 1,
						   first, 0, second)};
}

static int define(struct frame_table *table, const struct name_answer *answer,
		  struct stream *stream, uint64_t time_ns)
{
	struct code_object *object = answer->query.object;
	const struct code_name *found = &answer->found;
	char pair[PAIR_SIZE] = "";
	int err = 0;

	if (object && !object->is_announced) {
		object->is_announced = true;
		err = stream_add(stream, time_ns,
				 PAYLOAD(code_object, object->id,
					 join(pair, basename(object->path),
					      build_id_text(&answer->build_id).text)));
	}

	const struct strview strings = join(pair, found->name, found->source);

	if (object)
		remember(table, answer, strings);
	return err
		       ?: stream_add(stream, time_ns,
				     PAYLOAD(function, answer->query.id, object ? object->id : 0,
					     found->flags, found->line, answer->address, strings));
}

static int take_answers(struct frame_table *table, struct stream *stream, uint64_t time_ns)
{
	struct naming_job *job = table->job;
	int err = 0;

	table->is_asking = false;
	buffer_for_each (const struct name_answer, answer, &job->answers)
		err = err ?: define(table, answer, stream, time_ns);
	buffer_finish(&job->answers);
	if (err || !*job->notice || table->has_told)
		return err;
	table->has_told = true;
	return stream_add(stream, time_ns, PAYLOAD(notice, strview_of(job->notice)));
}

static int send_queries(struct frame_table *table)
{
	const size_t count =
		min_u64(BUFFER_COUNT(&table->queries, struct name_query), ANSWERS_AT_ONCE);
	struct name_answer *answers =
		buffer_append(&table->job->answers, NULL, count * sizeof(*answers));

	if (!answers)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		answers[i].query = BUFFER_ITEMS(&table->queries, struct name_query)[i];
	buffer_drop_front(&table->queries, count * sizeof(struct name_query));
	table->is_asking = true;
	naming_send(table->library->naming, table->job);
	return 0;
}

int frame_table_define(struct frame_table *table, struct stream *stream, uint64_t time_ns,
		       bool waits)
{
	const uint64_t deadline_ns = waits ? clock_now_ns() + WAIT_NS : 0;
	struct naming_job *job = table->job;
	int err = 0;

	code_maps_age(&job->maps);
	do {
		/* Pairs with the release in naming.c: the answers are complete. */
		if (table->is_asking && atomic_load_explicit(&job->is_done, memory_order_acquire))
			err = take_answers(table, stream, time_ns);
		if (!err && !table->is_asking && table->queries.size && table->library->naming)
			err = send_queries(table);
	} while (!err && waits && table->is_asking && bell_wait(&job->done, deadline_ns));
	return err;
}
