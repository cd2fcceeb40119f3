/* A growing run of bytes, also used as an array of one type. Zeroed means empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

struct buffer {
	uint8_t *bytes;
	size_t size;
	size_t capacity;
	bool failed; /* an allocation was refused: check once, after a series of appends */
};

#define BUFFER_ITEMS(buffer, type) ((type *)(void *)(buffer)->bytes)
#define BUFFER_COUNT(buffer, type) ((buffer)->size / sizeof(type))

/* An empty buffer may have no bytes to add to. */
static inline void *buffer_end(const struct buffer *buffer)
{
	return buffer->size ? buffer->bytes + buffer->size : buffer->bytes;
}

/* The loop must not add to the buffer. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is declared here */
#define buffer_for_each(type, item, buffer)                                                        \
	for (type *item = (void *)(buffer)->bytes; item != buffer_end(buffer); item++)
/* NOLINTEND(bugprone-macro-parentheses) */

uint8_t *buffer_grow(struct buffer *buffer, size_t extra);

/* Room for `extra` bytes past `size`, which stays as it is. NULL when memory runs out. */
static inline uint8_t *buffer_reserve(struct buffer *buffer, size_t extra)
{
	if (likely(extra < buffer->capacity - buffer->size))
		return buffer->bytes + buffer->size;
	return buffer_grow(buffer, extra);
}

/* Adds `size` bytes, copied from `bytes` or zeroed if that is NULL. Returns them, or NULL. */
void *buffer_append(struct buffer *buffer, const void *bytes, size_t size);

/* Makes the buffer at least `size` bytes long, adding zeros. Returns its bytes, or NULL. */
void *buffer_extend_to(struct buffer *buffer, size_t size);

void buffer_sort(struct buffer *buffer, size_t item_size,
		 int (*compare)(const void *, const void *));
void buffer_drop_front(struct buffer *buffer, size_t size);

/* Gives back all but `spare` bytes of the unused room, if that halves the buffer. */
void buffer_trim(struct buffer *buffer, size_t spare);
void buffer_finish(struct buffer *buffer);
