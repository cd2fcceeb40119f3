/* What the fuzz targets share. A target aborts on a fault, and runs in a folder of its own. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "eventlog/event.h"
#include "snapshot/snapshot.h"

/* The rest of an input. Past its end come zeros. */
struct fuzz_input {
	const uint8_t *at;
	size_t size;
};

#define FOR_EACH_TARGET(X)                                                                         \
	X(eventlog)                                                                                \
	X(events)                                                                                  \
	X(stream)                                                                                  \
	X(live)                                                                                    \
	X(ghc_host)                                                                                \
	X(hp)                                                                                      \
	X(pj)                                                                                      \
	X(samples)                                                                                 \
	X(chrome)                                                                                  \
	X(ninja)                                                                                   \
	X(compressed)                                                                              \
	X(dialects)                                                                                \
	X(protobuf)                                                                                \
	X(totals)                                                                                  \
	X(script)                                                                                  \
	X(rings)                                                                                   \
	X(traffic)                                                                                 \
	X(notes)                                                                                   \
	X(symbols)                                                                                 \
	X(settings)                                                                                \
	X(requests)                                                                                \
	X(replies)

#define DECLARE_TARGET(name) void fuzz_##name(struct fuzz_input input);
FOR_EACH_TARGET(DECLARE_TARGET)

/* libFuzzer's entry points. $FUZZ_TARGET names the target. */
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

_Noreturn void fuzz_fail(const char *what, const char *file, int line);
#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))

uint8_t fuzz_byte(struct fuzz_input *input);
struct fuzz_input fuzz_take(struct fuzz_input *input, size_t size);

/* Mostly small, so that ids meet; else near a power of two, near the largest, or anything. */
uint64_t fuzz_number(struct fuzz_input *input);

/* The input up to its first NUL. free() it. */
char *fuzz_string(struct fuzz_input input);

/* Checks what has gone to stdout since the last call: its size, and that it is well formed. */
enum output_kind {
	OUTPUT_BYTES,
	OUTPUT_TEXT,
	OUTPUT_JSON, /* or nothing */
};

void fuzz_check_output(enum output_kind kind);

void fuzz_say_nothing(const char *format, ...) PRINTF_LIKE(1, 2);

/* Any bytes are a recipe for an eventlog of well-framed events. */
void recipe_cook(struct fuzz_input recipe, struct buffer *log);

/* The same for a fixed recipe, of some thousand events with no wild value. */
void recipe_cook_plain(struct buffer *log);

/* Decodes a log as a stream that comes in pieces of this size. */
void stream_decode_log(struct fuzz_input log, size_t piece_size,
		       void (*take)(void *context, const struct event_batch *batch), void *context);

/* Draws a snapshot in one of the ways that there are, by `way`. `other` is an earlier one. */
void draw_snapshot(const struct snapshot *snapshot, const struct snapshot *other, uint8_t way);
