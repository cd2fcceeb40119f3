/* Samples added up by stack, in bounded memory. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"

#define STACK_FRAMES_MAX 256
#define STACKS_LEAST 8 /* no tally has a lower limit */

/* The functions with the first indices are notes. */
enum frame_note {
	NOTE_MORE_FRAMES,
	NOTE_OTHER_FUNCTIONS,
	NOTE_UNKNOWN_CALLERS,
	NOTE_GC,
	NOTE_RUNTIME,
	NOTE_NOT_YET_NAMED,
	FRAME_NOTES,
};

extern const char frame_note_names[FRAME_NOTES][24];

/* A frame is the index of a function or of a span's name, in a table of the tally's owner. */
static inline uint32_t function_frame(uint32_t index)
{
	return index << 1;
}

static inline uint32_t span_frame(uint32_t index)
{
	return index << 1 | 1;
}

static inline bool frame_is_span(uint32_t frame)
{
	return frame & 1;
}

static inline uint32_t frame_index(uint32_t frame)
{
	return frame >> 1;
}

/* The outermost frame comes first: the spans, and then the functions. */
struct sampled_stack {
	uint64_t samples, cpu_ns;
	uint32_t depth;
	uint32_t frames[STACK_FRAMES_MAX]; /* in a tally, only `depth` of them are there */
};

/* Adds an inner frame. Recursion that repeats exactly is kept once. A full stack loses its middle.
 */
void stack_push(struct sampled_stack *stack, uint32_t frame);

/* Zeroed, with `limit` set, means empty. */
struct stack_tally {
	/* Past so many stacks the rarest lose their middle frames, and at last their leaf. */
	size_t limit;
	struct map stacks; /* by a hash of the frames */
	size_t bytes;
	bool failed; /* memory ran out */
};

void stack_tally_add(struct stack_tally *tally, const struct sampled_stack *stack);
void stack_tally_set_limit(struct stack_tally *tally, size_t limit);
void stack_tally_add_all(struct stack_tally *tally, const struct stack_tally *from);

/* A stack that was added, or the shorter one that it now counts in. */
const struct sampled_stack *stack_tally_find(const struct stack_tally *tally,
					     const struct sampled_stack *stack);

/* The most CPU time first, and then NULL. Free it. NULL when memory runs out. */
const struct sampled_stack **stack_tally_rank(const struct stack_tally *tally);

/* Appends a DELTA_STACK for each stack, and empties the tally. */
void stack_tally_drain(struct stack_tally *tally, struct buffer *deltas);

struct figure_delta;
void stack_read_delta(struct sampled_stack *stack, const struct figure_delta *delta);

void stack_tally_finish(struct stack_tally *tally);
