/*
 * A family is the processes that share one set of rings: a program, what it forks, and the traced
 * programs that they exec. Each is a member, with a slot through which it and the collector tell
 * each other things. Nothing here makes a system call.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define MEMBER_BITS 12
#define MEMBERS_MAX (1u << MEMBER_BITS)

enum member_origin {
	MEMBER_UNPUBLISHED,
	MEMBER_LOADED, /* a program that has just loaded the library */
	MEMBER_FORKED,
	MEMBER_CLONED, /* by a call that runs no fork handlers, so `tid` may be wrong */
};

/* Each is set once, by the member unless it says otherwise. */
enum member_flag {
	MEMBER_FIRST = 1 << 0, /* no traced process started it */
	MEMBER_HAS_EMITTED = 1 << 1,
	MEMBER_CROWDED = 1 << 2, /* a call was left out, for want of room on a thread's stack */
	MEMBER_HAS_NO_CLOCK =
		1 << 3, /* it has forbidden itself to read the TSC, and emits no more */
	MEMBER_WRITES_FILES = 1 << 4,  /* by the collector: its exit should wait for them */
	MEMBER_SANDBOXED = 1 << 5,     /* by either: a system call of ours might kill it */
	MEMBER_CANNOT_SAMPLE = 1 << 6, /* it was asked to */
	MEMBER_LACKS_TIMERS = 1 << 7,  /* some of its threads are not sampled */
};

/* How far the collector has come with a member. A futex. */
enum member_stage {
	MEMBER_UNSEEN,
	MEMBER_SERVED,
	MEMBER_ENDING, /* its exit has been seen, and MEMBER_SANDBOXED is up to date */
	MEMBER_ENDED,  /* its files are complete */
};

/*
 * A member whose GHC runtime is starting puts this in `ghc_offer`, with the descriptor of a queue
 * (collector/ghc/queue.h) in the other bits. The collector answers there with 0, or with an errno.
 */
#define MEMBER_GHC_OFFERED (1u << 31)

struct member_slot {
	/* Read at every event. It changes at each pause and resume, and is odd during a pause. */
	_Alignas(128) _Atomic uint32_t epoch;

	_Alignas(64) _Atomic uint32_t origin; /* stored with release, after `tid` and `born_ns` */
	_Atomic uint32_t tid;                 /* of its first thread, as it sees that itself */
	_Atomic uint32_t identity;            /* as rings_identity() gives it */
	_Atomic uint32_t flags, stage;
	_Atomic uint32_t signals;     /* how many times it has had the snapshot signal */
	_Atomic uint32_t ghc_offer;   /* a futex */
	_Atomic uint32_t sample_rate; /* by the collector: plus 1, once it has been changed */
	_Atomic uint64_t born_ns, exit_ns, dropped;
	char program[128]; /* empty if it is not known */
};

/* Slot 0 is never taken. It stands for "not a member". */
struct member_table {
	_Atomic uint64_t taken[MEMBERS_MAX / 64]; /* the collector gives a slot back */
	atomic_uchar was_full;                    /* a process found no slot */
	struct member_slot slots[MEMBERS_MAX];
};

static inline bool member_has(const struct member_slot *slot, enum member_flag flag)
{
	return atomic_load(&slot->flags) & flag;
}

static inline void member_set(struct member_slot *slot, enum member_flag flag)
{
	if (!member_has(slot, flag))
		atomic_fetch_or(&slot->flags, flag);
}

static inline bool epoch_is_paused(uint32_t epoch)
{
	return epoch & 1;
}

/* The kernel's id for the calling thread, as libc remembers it. */
uint32_t member_own_tid(void);

/*
 * Makes this process a member, unless it is one. `program` may be NULL. Returns its slot, or NULL
 * if there is no room or tracing has stopped.
 */
struct member_slot *member_join(enum member_origin origin, uint64_t born_ns, const char *program,
				uint32_t flags);

/* The same, for a child that has met no fork handler. */
struct member_slot *member_join_unannounced(void);

/* This process, and those that it forks, emit no more. */
void member_leave(void);
