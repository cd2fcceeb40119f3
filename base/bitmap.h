/* Which items of a pool are taken. Lock-free; zeroed means that none is. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

static inline uint64_t bit_of(size_t index)
{
	return UINT64_C(1) << index % 64;
}

/* The lowest free item, which is the likeliest to be resident and cached, or -1. */
static inline int bitmap_take(_Atomic uint64_t *bitmap, uint32_t count)
{
	for (uint32_t first = 0; first < count; first += 64) {
		_Atomic uint64_t *word = &bitmap[first / 64];
		uint64_t taken = atomic_load_explicit(word, memory_order_relaxed);

		while (~taken) {
			uint32_t index = first + __builtin_ctzll(~taken);

			if (index >= count)
				return -1;
			/* Pairs with bitmap_give(): no reuse until its last user is done. */
			taken = atomic_fetch_or_explicit(word, bit_of(index), memory_order_acquire);
			if (!(taken & bit_of(index)))
				return (int)index;
		}
	}
	return -1;
}

static inline void bitmap_give(_Atomic uint64_t *bitmap, size_t index)
{
	atomic_fetch_and_explicit(&bitmap[index / 64], ~bit_of(index), memory_order_release);
}
