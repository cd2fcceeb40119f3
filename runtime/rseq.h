/*
 * Restartable sequences: code that the kernel abandons if the thread is preempted, migrated or
 * signalled before the last store. A CPU's ring thus needs no atomic instruction.
 */
#pragma once

#include "runtime/rings.h"

/* What the sequences know of their thread. */
struct thread_mark {
	/*
	 * A number that no other thread of the family has. From a drop until an entry has told of
	 * it, it is one that matches no ring's last writer, so the quick path fails.
	 */
	_Atomic uint32_t tag;
	_Atomic uint32_t cpu; /* whose ring has its latest entry; or huge, if that is not known */
};

#ifdef __has_feature
#if __has_feature(thread_sanitizer)
#define __SANITIZE_THREAD__ 1
#endif
#endif

/* The thread sanitizer cannot see the ordering that assembly gives. */
#if defined(__x86_64__) && defined(__LP64__) && !defined(__SANITIZE_THREAD__)
#include "runtime/rseq_x86_64.h"
#else

static inline bool rseq_locate(ptrdiff_t *offset)
{
	*offset = 0;
	return false;
}

#define rseq_cpu() UINT32_MAX
#define rseq_put_one(entry, tag) ((void)(entry), false)
#define rseq_put_stamped(entry, tag, stamp) false
#define rseq_put_event(entry, tag, fields, size) false
#define rseq_put_unstamped(entry, mark, first, rest, size) false
#define rseq_put_many(cpu, head, new_head, slots) false

#endif
