#pragma once

#include <stddef.h>
#include <stdint.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(ptr, type, member) ((type *)((char *)(ptr)-offsetof(type, member)))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
/*
 * For a small variable that the library uses in every program, traced or not. The loader has
 * already written to this section's page, and each further page would cost every program a fault.
 */
#define AT_LOAD __attribute__((section(".data.at_load")))

/* For a function that reads the host's memory, and looks for words in it. */
#define UNCHECKED __attribute__((no_sanitize("address", "thread")))

#define UNUSED __attribute__((unused))
#define NOINLINE __attribute__((noinline))
#define ALWAYS_INLINE inline __attribute__((always_inline))

/*
 * For a symbol that only newer versions of glibc have. Declare `name` with IF_PRESENT, and bind it
 * in the function that uses it. Its address is NULL where glibc lacks it. The empty version after
 * the "@" keeps the linker from recording a need for the glibc of the build machine.
 */
#define IF_PRESENT __attribute__((weak, visibility("default")))
#define BIND_ANY_VERSION(name, symbol) __asm__(".symver " #name ", " #symbol "@")

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint64_t sub_or_zero(uint64_t value, uint64_t amount)
{
	return value - min_u64(value, amount);
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

/* Always inline, as gcc removes the calls of a function that only prefetches. */
static ALWAYS_INLINE void prefetch_bytes(const void *start, size_t size)
{
	for (size_t at = 0; at < size; at += 64)
		__builtin_prefetch((const char *)start + at, 1);
}

/* For x86-64 in general, __builtin_prefetch() fetches a line only for reading. */
static ALWAYS_INLINE void prefetch_for_writing(const void *at)
{
#ifdef __x86_64__
	__asm__("prefetchw (%0)" : : "r"(at));
#else
	__builtin_prefetch(at, 1);
#endif
}
