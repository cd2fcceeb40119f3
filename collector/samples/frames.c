#include "collector/samples/frames.h"

#include <stdlib.h>

struct frame_table {
	struct map by_address;
	struct buffer addresses;
	size_t defined;
};

void code_library_finish(struct code_library *library UNUSED)
{
}

struct frame_table *frame_table_create(struct code_library *library UNUSED, pid_t pid UNUSED)
{
	return calloc(1, sizeof(struct frame_table));
}

void frame_table_destroy(struct frame_table *table)
{
	if (!table)
		return;
	map_finish(&table->by_address);
	buffer_finish(&table->addresses);
	free(table);
}

uint32_t frame_table_id(struct frame_table *table, uint64_t address, bool is_return UNUSED)
{
	uintptr_t id = (uintptr_t)map_get(&table->by_address, address);

	if (!id && BUFFER_COUNT(&table->addresses, uint64_t) + 1 < FUNCTION_IDS &&
	    buffer_append(&table->addresses, &address, sizeof(address)))
		map_put(&table->by_address, address,
			(void *)(id = BUFFER_COUNT(&table->addresses, uint64_t)));
	return id;
}

void frame_table_forget_addresses(struct frame_table *table)
{
	map_finish(&table->by_address);
}

int frame_table_define(struct frame_table *table, struct stream *stream, uint64_t time_ns,
		       bool waits UNUSED)
{
	int err = 0;

	for (; !err && table->defined < BUFFER_COUNT(&table->addresses, uint64_t); table->defined++)
		err = stream_add(stream, time_ns,
				 PAYLOAD(function, table->defined + 1, .flags = FUNCTION_UNNAMED,
					 .address = BUFFER_ITEMS(&table->addresses,
								 uint64_t)[table->defined]));
	return err;
}
