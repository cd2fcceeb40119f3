#include "base/buffer.h"

#include <stdlib.h>
#include <string.h>

uint8_t *buffer_grow(struct buffer *buffer, size_t extra)
{
	size_t capacity = buffer->size + extra + buffer->capacity / 2 + 16;
	uint8_t *bytes = extra < SIZE_MAX / 4 ? realloc(buffer->bytes, capacity) : NULL;

	if (!bytes) {
		buffer->failed = true;
		return NULL;
	}
	buffer->bytes = bytes;
	buffer->capacity = capacity;
	return bytes + buffer->size;
}

void *buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
	uint8_t *at = buffer_reserve(buffer, size);

	if (!at)
		return NULL;
	buffer->size += size;
	return bytes ? memcpy(at, bytes, size) : memset(at, 0, size);
}

void *buffer_extend_to(struct buffer *buffer, size_t size)
{
	if (size > buffer->size && !buffer_append(buffer, NULL, size - buffer->size))
		return NULL;
	return buffer->bytes;
}

void buffer_sort(struct buffer *buffer, size_t item_size,
		 int (*compare)(const void *, const void *))
{
	if (buffer->size)
		qsort(buffer->bytes, buffer->size / item_size, item_size, compare);
}

void buffer_drop_front(struct buffer *buffer, size_t size)
{
	if (!size)
		return;
	buffer->size -= size;
	memmove(buffer->bytes, buffer->bytes + size, buffer->size);
}

void buffer_trim(struct buffer *buffer, size_t spare)
{
	size_t capacity = buffer->size + spare + 1;
	uint8_t *bytes = 2 * capacity < buffer->capacity ? realloc(buffer->bytes, capacity) : NULL;

	if (bytes) {
		buffer->bytes = bytes;
		buffer->capacity = capacity;
	}
}

void buffer_finish(struct buffer *buffer)
{
	free(buffer->bytes);
	*buffer = (struct buffer){0};
}
