#include "analyzer/heap/definitions.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/scratch.h"

/* The manual states these. */
#define DEFINITIONS_MAX (1u << 20)
#define MEMORY_BYTES (8u << 20)
#define SPILL_BYTES (1u << 20)
#define FILE_BYTES (UINT64_C(4) << 30)

static uint64_t key_of(const struct event *event)
{
	return event->type == EVENT_INFO_TABLE ? as_info_table(event).address
					       : as_cost_centre(event).id;
}

static uint64_t hash_of(uint64_t key)
{
	return hash_mix(key) << 32;
}

static int spill(struct definitions *definitions)
{
	if (!definitions->spilled && (definitions->fd = scratch_open()) < 0)
		return definitions->fd;

	int err = file_write_all(definitions->fd, definitions->events.bytes,
				 definitions->events.size);

	if (!err) {
		definitions->spilled += definitions->events.size;
		definitions->events.size = 0;
	} else if (!definitions->spilled) {
		close(definitions->fd);
	}
	return err;
}

int definitions_add(struct definitions *definitions, const struct event *event)
{
	uint64_t offset = definitions->spilled + definitions->events.size;
	uint64_t entry = hash_of(key_of(event)) | offset / 8;

	if (definitions->may_spill && definitions->events.size >= SPILL_BYTES)
		definitions->may_spill = !spill(definitions);
	if (BUFFER_COUNT(&definitions->index, uint64_t) == DEFINITIONS_MAX || offset > FILE_BYTES ||
	    definitions->events.size + event_stride(event->size) >= MEMORY_BYTES)
		return -ENOSPC;
	if (!event_append(&definitions->events, *event, event->payload) ||
	    !buffer_append(&definitions->index, &entry, sizeof(entry)))
		return -ENOMEM;
	definitions->sorted = false;
	return 0;
}

static const struct event *load(struct definitions *definitions, uint64_t offset)
{
	struct event head,
		*found = buffer_extend_to(&definitions->found,
					  event_stride(EVENT_PAYLOAD_MAX) + EVENT_OVERREAD);

	if (!found)
		return NULL;
	if (offset >= definitions->spilled) {
		const struct event *held =
			(const void *)(definitions->events.bytes + offset - definitions->spilled);

		return memcpy(found, held, event_stride(held->size));
	}
	if (pread(definitions->fd, &head, sizeof(head), (off_t)offset) != sizeof(head))
		return NULL;

	ssize_t size = (ssize_t)event_stride(head.size);

	return pread(definitions->fd, found, size, (off_t)offset) == size ? found : NULL;
}

static int compare_entries(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

	return (left > right) - (left < right);
}

const struct event *definitions_find(struct definitions *definitions, uint16_t type, uint64_t key)
{
	uint64_t *index = BUFFER_ITEMS(&definitions->index, uint64_t), hash = hash_of(key);
	size_t count = BUFFER_COUNT(&definitions->index, uint64_t), at = 0;

	if (!definitions->sorted)
		buffer_sort(&definitions->index, sizeof(*index), compare_entries);
	definitions->sorted = true;
	for (size_t end = count; at < end;) {
		size_t middle = (at + end) / 2;

		if (index[middle] < hash)
			at = middle + 1;
		else
			end = middle;
	}
	for (; at < count && index[at] >> 32 == hash >> 32; at++) {
		const struct event *event = load(definitions, (index[at] & UINT32_MAX) * 8);

		if (event && event->type == type && key_of(event) == key)
			return event;
	}
	return NULL;
}

void definitions_finish(struct definitions *definitions)
{
	if (definitions->spilled)
		close(definitions->fd);
	buffer_finish(&definitions->events);
	buffer_finish(&definitions->index);
	buffer_finish(&definitions->found);
}
