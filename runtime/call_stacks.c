#include "runtime/call_stacks.h"

#include <errno.h>
#include <stdatomic.h>

#include "base/bitmap.h"
#include "base/pages.h"

#define POOL_FRAMES (1u << 20)
#define FRAMES_LEAST 128

static const uint32_t frames_of_size[CALL_STACK_SIZES] = {FRAMES_LEAST, 1024, 16384};

static struct pool {
	struct call_frame *frames;
	_Atomic uint64_t taken[POOL_FRAMES / FRAMES_LEAST / 64];
} pools[CALL_STACK_SIZES];

static uint32_t pool_frames;

int call_stacks_init(void)
{
	const size_t frame_bytes = CALL_STACK_SIZES * sizeof(struct call_frame);

	pool_frames = pages_affordable(POOL_FRAMES * frame_bytes) / frame_bytes;

	struct call_frame *frames = pages_reserve(pool_frames * frame_bytes);

	for (size_t size = 0; frames && size < CALL_STACK_SIZES; size++)
		pools[size].frames = frames + size * pool_frames;
	return frames ? 0 : -errno;
}

uint32_t call_stack_frames(unsigned int size)
{
	return frames_of_size[size];
}

struct call_frame *call_stack_take(unsigned int size)
{
	int index = bitmap_take(pools[size].taken, pool_frames / frames_of_size[size]);

	return index < 0 ? NULL : &pools[size].frames[(size_t)index * frames_of_size[size]];
}

void call_stack_give(unsigned int size, const struct call_frame *stack)
{
	bitmap_give(pools[size].taken, (stack - pools[size].frames) / frames_of_size[size]);
}
