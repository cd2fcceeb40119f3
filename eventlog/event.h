/*
 * The one event type. Whatever the source, an event is an eventlog event: a type, a time and a
 * big-endian payload. What GHC has no event for has a type of ours.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/bytes.h"
#include "base/clock.h"

enum event_type {
	EVENT_CREATE_THREAD = 0,
	EVENT_RUN_THREAD = 1,
	EVENT_STOP_THREAD = 2,
	EVENT_THREAD_RUNNABLE = 3,
	EVENT_MIGRATE_THREAD = 4,
	EVENT_THREAD_WAKEUP = 8,
	EVENT_GC_START = 9,
	EVENT_GC_END = 10,
	EVENT_REQUEST_SEQ_GC = 11,
	EVENT_REQUEST_PAR_GC = 12,
	EVENT_CREATE_SPARK_THREAD = 15,
	EVENT_LOG_MESSAGE = 16,
	EVENT_STARTUP = 17,
	EVENT_BLOCK_MARKER = 18,
	EVENT_USER_MESSAGE = 19,
	EVENT_GC_IDLE = 20,
	EVENT_GC_WORK = 21,
	EVENT_GC_DONE = 22,
	EVENT_CAPSET_CREATE = 25,
	EVENT_CAPSET_DELETE = 26,
	EVENT_CAPSET_ASSIGN_CAP = 27,
	EVENT_CAPSET_REMOVE_CAP = 28,
	EVENT_RTS_IDENTIFIER = 29,
	EVENT_PROGRAM_ARGS = 30,
	EVENT_PROGRAM_ENV = 31,
	EVENT_PROCESS_ID = 32,
	EVENT_PARENT_ID = 33,
	EVENT_SPARK_COUNTERS = 34,
	EVENT_SPARK_CREATE = 35,
	EVENT_SPARK_DUD = 36,
	EVENT_SPARK_OVERFLOW = 37,
	EVENT_SPARK_RUN = 38,
	EVENT_SPARK_STEAL = 39,
	EVENT_SPARK_FIZZLE = 40,
	EVENT_SPARK_GC = 41,
	EVENT_INTERN_STRING = 42,
	EVENT_WALL_CLOCK = 43,
	EVENT_THREAD_LABEL = 44,
	EVENT_CAP_CREATE = 45,
	EVENT_CAP_DELETE = 46,
	EVENT_CAP_DISABLE = 47,
	EVENT_CAP_ENABLE = 48,
	EVENT_HEAP_ALLOCATED = 49,
	EVENT_HEAP_SIZE = 50,
	EVENT_HEAP_LIVE = 51,
	EVENT_HEAP_INFO = 52,
	EVENT_GC_STATS = 53,
	EVENT_GC_GLOBAL_SYNC = 54,
	EVENT_TASK_CREATE = 55,
	EVENT_TASK_MIGRATE = 56,
	EVENT_TASK_DELETE = 57,
	EVENT_USER_MARKER = 58,
	EVENT_BUG_9003 = 59,
	EVENT_MEMORY_RETURN = 90,
	EVENT_BLOCKS_SIZE = 91,
	EVENT_HEAP_PROFILE_BEGIN = 160,
	EVENT_COST_CENTRE = 161,
	EVENT_HEAP_SAMPLE_BEGIN = 162,
	EVENT_HEAP_SAMPLE_STACK = 163,
	EVENT_HEAP_SAMPLE_LABEL = 164,
	EVENT_HEAP_SAMPLE_END = 165,
	EVENT_HEAP_BIO_SAMPLE_BEGIN = 166,
	EVENT_TIME_SAMPLE = 167,
	EVENT_TIME_PROFILE_BEGIN = 168,
	EVENT_INFO_TABLE = 169,
	EVENT_USER_BINARY = 181,
	EVENT_CONC_MARK_BEGIN = 200,
	EVENT_CONC_MARK_END = 201,
	EVENT_CONC_SYNC_BEGIN = 202,
	EVENT_CONC_SYNC_END = 203,
	EVENT_CONC_SWEEP_BEGIN = 204,
	EVENT_CONC_SWEEP_END = 205,
	EVENT_REMEMBERED_SET_FLUSH = 206,
	EVENT_NONMOVING_CENSUS = 207,
	EVENT_NONMOVING_PRUNED = 208,
	EVENT_TICKY_DEFINITION = 210,
	EVENT_TICKY_SAMPLE = 211,
	EVENT_TICKY_SAMPLE_BEGIN = 212,

	/*
	 * Ours. "thread" is a u32 kernel thread id, "site" a u32 that an EVENT_SITE defined
	 * earlier, "z" a string that ends in NUL and "rest" one that ends with the payload.
	 */
	EVENT_FORMAT_VERSION = 900,    /* u32 version */
	EVENT_SITE = 901,              /* site, u32 line, z name, z category, z file */
	EVENT_NATIVE_THREAD = 902,     /* thread, rest name */
	EVENT_NATIVE_THREAD_END = 903, /* thread */
	EVENT_LOST = 904,              /* u16 loss_cause, thread or 0, u64 events, u64 bytes */
	EVENT_NOTICE = 905,         /* rest: something that whoever reads the figures should know */
	EVENT_CLOCK = 906,          /* time has come this far */
	EVENT_CARRIED_THREAD = 907, /* these three are of a recording's checkpoint */
	EVENT_CARRIED_SPAN = 908,
	EVENT_CHECKPOINT_END = 909,
	EVENT_SPAN_BEGIN = 910, /* thread, site */
	EVENT_SPAN_END = 911,   /* thread, site */
	EVENT_CACHE_HIT = 912,  /* thread, site */
	EVENT_MARK = 913,       /* thread, site */
	EVENT_COUNTER = 914,    /* thread, site, signed 64-bit value */
	EVENT_TEXT = 915,       /* thread, rest */
	EVENT_FOREIGN = 916,    /* u16 type, rest: an event that a recording's header lacks */
	/* Left with no end: since the thread's last begin or end or, if `unseen`, at any time. */
	EVENT_SPAN_SKIPPED = 919, /* thread, site, u64 unseen */
	EVENT_RESIDENT = 920,     /* u64 bytes of the process that are in memory */
	/* thread, u8 thread_state; then of a wait that ends: u8 stop_status, waker, rest its name
	 */
	EVENT_NATIVE_STATE = 930,
	EVENT_SPAN_ABANDON = 931, /* thread, site: its newest such span will have no end */

	/* A span of an imported trace. Its end names it by its start, so any may overlap. */
	EVENT_DETAILED_BEGIN = 940, /* thread, site, signed 64-bit subscript, rest detail */
	EVENT_DETAILED_END = 941,   /* thread, site, u64 time of its start, u8 abandoned */

	EVENT_END_OF_DATA = 0xffff,
};

/* Rises only if an event changes its meaning: readers skip new types and new last fields. */
#define RECORDING_VERSION 1

/* Site numbers stay below this. */
#define EVENT_SITE_LIMIT (1u << 22)

enum loss_cause {
	LOSS_RING_FULL, /* the thread's open spans can no longer be trusted; thread 0 only counts */
	LOSS_BACKLOG,   /* Haskell events that came faster than we took them */
	LOSS_DAMAGE,    /* bytes of a log that could not be decoded */
	LOSS_CUT,       /* the log stops before its end marker */
	LOSS_JOINED,    /* what happened before we joined */
	LOSS_RECORDING, /* events of every kind: one comes where the gap starts, one where it ends
			 */
	LOSS_RESTART,   /* the Haskell events from here on are of another run of the program */
	LOSS_PAUSED,    /* tracing is switched off, until a LOSS_RESUMED */
	LOSS_RESUMED,
};

/* The status in EVENT_STOP_THREAD. Anything above STOP_FOREIGN_CALL is a kind of block. */
enum stop_status {
	STOP_HEAP_OVERFLOW = 1,
	STOP_STACK_OVERFLOW = 2,
	STOP_YIELD = 3,
	STOP_BLOCKED = 4,
	STOP_FINISHED = 5,
	STOP_FOREIGN_CALL = 6,
	STOP_MVAR = 7,
	STOP_BLACK_HOLE = 8,
	STOP_READ = 9,
	STOP_WRITE = 10,
	STOP_DELAY = 11,
	STOP_STM = 12,
	STOP_THROW_TO = 18,
	STOP_READ_MVAR = 20,
};

/* The capability of GHC's global buffer, and of native events. */
#define CAP_NONE 0xffff

#define EVENT_PAYLOAD_MAX 0xffff
#define EVENT_LOST_SIZE 22
#define EVENT_NATIVE_STATE_HEAD 10

/* This many bytes past any payload's end may be read; they mean nothing. */
#define EVENT_OVERREAD 64

struct event {
	uint64_t time_ns;
	uint16_t type;
	uint16_t cap;
	uint32_t size; /* of the payload, which may be shorter or longer than in our GHC */
	uint8_t payload[];
};

/* Events in time order, back to back. A batch holds its payloads, so it can change threads. */
struct event_batch {
	uint8_t *bytes;
	size_t size;
	size_t count;
	uint64_t *offsets; /* where each event lies in its file; NULL unless asked for */
};

static inline size_t event_stride(size_t payload_size)
{
	return sizeof(struct event) + ((payload_size + 7) & ~(size_t)7);
}

static inline const struct event *event_next(const struct event *event)
{
	return (const void *)((const uint8_t *)event + event_stride(event->size));
}

/* An empty batch may have no bytes to add to. */
static inline const struct event *event_batch_end(const struct event_batch *batch)
{
	return (const void *)(batch->size ? batch->bytes + batch->size : batch->bytes);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared here */
#define event_batch_for_each(name, batch)                                                          \
	for (const struct event *name = (const void *)(batch)->bytes,                              \
				*name##_end = event_batch_end(batch);                              \
	     (name) < name##_end; (name) = event_next(name))
/* NOLINTEND(bugprone-macro-parentheses) */

/* False for the events in which evtap describes a trace, which `events` does not count. */
static inline bool event_is_traced(uint16_t type)
{
	return type < EVENT_FORMAT_VERSION || (type >= EVENT_SPAN_BEGIN && type != EVENT_RESIDENT);
}

/* If the event tells the wall clock, sets what that read at time 0. */
static inline void event_read_wall_clock(const struct event *event, uint64_t *unix_ns_at_zero)
{
	if (event->type == EVENT_WALL_CLOCK && event->size >= 16)
		*unix_ns_at_zero = load_be64(event->payload + 4) * NS_PER_S +
				   load_be32(event->payload + 12) - event->time_ns;
}

struct loss {
	enum loss_cause cause;
	uint32_t thread;
	uint64_t events, bytes;
};

/* False unless the event is a whole EVENT_LOST. */
static inline bool event_read_loss(const struct event *event, struct loss *out)
{
	const uint8_t *at = event->payload;

	if (event->type != EVENT_LOST || event->size < EVENT_LOST_SIZE)
		return false;
	*out = (struct loss){load_be16(at), load_be32(at + 2), load_be64(at + 6),
			     load_be64(at + 14)};
	return true;
}

/* Adds an event to a buffer that is laid out as a batch. Returns its payload, zeroed if given none.
 */
uint8_t *event_append(struct buffer *events, struct event head, const void *payload);

void event_put_loss(uint8_t payload[EVENT_LOST_SIZE], enum loss_cause cause, uint32_t thread,
		    uint64_t events, uint64_t bytes);
