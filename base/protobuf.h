/* The wire format of protocol buffers. A writer checks the buffer's `failed` once, at its end. */
#pragma once

#include "base/buffer.h"
#include "base/names.h"

void protobuf_put_number(struct buffer *to, unsigned field, uint64_t value);
void protobuf_put_fixed32(struct buffer *to, unsigned field, uint32_t value);
void protobuf_put_fixed64(struct buffer *to, unsigned field, uint64_t value);
void protobuf_put_bytes(struct buffer *to, unsigned field, const void *bytes, size_t size);

/* A string must be UTF-8. So a text that is not ASCII is escaped as for a terminal, and cut. */
void protobuf_put_text(struct buffer *to, unsigned field, struct strview text);

/* A nested message is what is put between these two. The first returns the second's `start`. */
size_t protobuf_begin(struct buffer *to, unsigned field);
void protobuf_end(struct buffer *to, size_t start);

struct protobuf_value {
	uint64_t number;
	struct strview bytes;
};

/* A field of a message that may hold anything. Zeroed if it is not there. */
struct protobuf_value protobuf_find(struct strview message, unsigned field);
