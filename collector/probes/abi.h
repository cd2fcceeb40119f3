/* What the programs in the kernel and the command tell each other. */
#pragma once

#include <linux/types.h>

#define PROBE_COMM_SIZE 16
#define PROBE_SITES_MAX 256

enum probe_kind {
	PROBE_START,
	PROBE_DONE,
	PROBE_ABORT,
	PROBE_ENTER,
	PROBE_ENTER_LOOP,    /* of a function that may jump back to its first instruction */
	PROBE_ENTER_SWAPPED, /* of one whose return address the kernel is about to replace */
	PROBE_LEAVE,         /* the function is about to return */
	PROBE_TAIL_CALL,     /* it is about to jump to another function */
	PROBE_RETURNED,      /* it has just returned */
	PROBE_UNWOUND,       /* no probe: the calls below the record's `stack` are gone */

	PROBE_ON_CPU,
	PROBE_PREEMPTED,
	PROBE_ASLEEP,
	PROBE_WOKEN,
	PROBE_WOKEN_BY_TIMER,
	PROBE_WOKEN_BY_DEVICE,
	PROBE_THREAD_END,

	PROBE_VALUE, /* for the thread's next hit. Its site is its place in the plan */

	PROBE_KINDS = 32,
};

/* A probe's cookie is its kind, plus its site times PROBE_KINDS, plus these flags. */
#define PROBE_IS_STEPPED (1 << 16)     /* the kernel must single-step its instruction */
#define PROBE_IS_CONDITIONAL (1 << 17) /* it is on a jump, and counts only if that is taken */
#define PROBE_CONDITION_SHIFT 20       /* the low four bits of that jump's opcode */
#define PROBE_PLAN_SHIFT 24            /* the number of its plan, or 0 if it reads no value */

#define PROBE_PLANS 256
#define PROBE_VALUES_MAX 5
#define PROBE_LOADS_MAX 4
#define PROBE_TEXT_SIZE 4096
#define PROBE_NO_REGISTER (-1)

/* constant + base + index * scale. Each load then adds its offset, and reads what is there. */
struct probe_operand {
	__s64 constant;
	__s32 offsets[PROBE_LOADS_MAX];
	__s16 base, index; /* offsets in struct pt_regs */
	__u8 scale, loads;
	__u8 size, is_signed; /* of the result */
};

struct probe_reading {
	struct probe_operand value, length;
	__u32 text_max;   /* 0 for a number. Otherwise the value points to a string */
	__u32 has_length; /* if not, the string ends in NUL */
};

/* What to read at a hit. */
struct probe_plan {
	__u32 has_key, count;
	struct probe_operand key;
	struct probe_reading readings[PROBE_VALUES_MAX];
};

enum probe_value_form {
	PROBE_VALUE_UNREAD,
	PROBE_VALUE_UNSIGNED,
	PROBE_VALUE_SIGNED,
	PROBE_VALUE_TEXT,
	PROBE_VALUE_CUT, /* a text that may go on */
};

/* A wake-up's cookie has its waker's process from this bit on, unless that is the thread's own. */
#define PROBE_WAKER_SHIFT 8

static inline enum probe_kind probe_kind_of(__u32 cookie)
{
	return cookie % PROBE_KINDS;
}

static inline __u32 probe_site_of(__u32 cookie)
{
	return cookie / PROBE_KINDS % PROBE_SITES_MAX;
}

static inline int probe_is_entry(enum probe_kind kind)
{
	return kind >= PROBE_ENTER && kind <= PROBE_ENTER_SWAPPED;
}

/* Thread and process ids are those of the command's pid namespace. */
struct probe_record {
	__u64 time_ns; /* CLOCK_MONOTONIC, read after the record had its place in the ring */
	__u32 lost;    /* the low bits of the count of lost records, just before that */
	__u32 thread;
	__u32 cookie;
	union {
		__u32 waker;       /* or 0 */
		__s32 system_call; /* of a PROBE_ASLEEP; -1 if it is in none */
		__u32 process;     /* of a hit, or of a PROBE_THREAD_END */
		__u32 form;        /* of a PROBE_VALUE */
	};
	union {
		struct {
			__u64 stack;          /* the stack pointer */
			__u64 return_address; /* what it points to */
		};
		__u64 key; /* of a hit whose plan has one */
		struct {
			__u64 number; /* or the size of the text that follows the record in the ring
				       */
			char *text;   /* the command's copy of that */
		};
		char comm[PROBE_COMM_SIZE]; /* the thread's name, or its waker's */
	};
};

struct probe_globals {
	__u64 lost;
	__u64 lost_forks;
	__u64 namespace; /* the command's pid namespace */
	__u32 level;     /* that namespace's depth */
	__u32 process;   /* all of whose threads we want, or 0 */
};
