/* Phrases that the text and the picture share. They hold text from the trace: escape them. */
#pragma once

#include "base/macros.h"
#include "base/units.h"
#include "snapshot/snapshot.h"

/* Lasts to the end of the statement, like struct units. What does not fit is dropped. */
struct phrase {
	char text[1024];
};

PRINTF_LIKE(1, 2) struct phrase phrase(const char *format, ...);

/* Adds the item to a list, unless it is empty. */
void phrase_append(struct phrase *list, const char *separator, const char *item);

/* "1 thread", "1,200 threads". */
struct phrase describe_many(uint64_t count, const char *noun);

/* The program, its pid, and the span of which this is an occurrence. */
struct phrase describe_program(const struct snapshot *snapshot);

/* How long, from when, and how many events. */
struct phrase describe_period(const struct snapshot *snapshot);

/* Empty if it is not known. */
struct phrase describe_cpu_time(const struct snapshot *snapshot);

/* Gives each reason to doubt the figures in turn, then each notice. False after the last. */
bool describe_warning(const struct snapshot *snapshot, size_t *cursor, struct phrase *out);

struct phrase describe_span(const struct snapshot *snapshot, const struct span_row *row);
struct phrase describe_thread(const struct snapshot *snapshot, const struct thread_row *row);
struct phrase describe_cap(const struct cap_row *row);

/* A thread that has no row. Its label may be empty. */
struct phrase describe_thread_of(const char *label, uint32_t id, bool native);

/* One of a counter's values. Resident memory is a size, such as "46.5MiB". */
struct units describe_level(const struct snapshot *snapshot, const struct counter_row *row,
			    int64_t digits);

/* "pid 17: ", to go before a row of a merged snapshot; nothing for 0. */
struct phrase describe_pid(uint32_t pid);

/* One row that stands for the threads from `first` on. It has no strip. */
struct thread_row describe_other_threads(const struct snapshot *snapshot, size_t first);

/* Logs from before GHC 7.6 have collections, but nothing on the heap. */
static inline bool knows_allocation(const struct snapshot *snapshot)
{
	return (snapshot->flags & SNAPSHOT_HAS_GC) && snapshot->heap.allocated_bytes != FIGURE_NONE;
}

/* "MVar", "I/O", "unknown". */
const char *describe_reason(enum wait_reason reason);

/* Who caused an instance's longest wait: a label, "thread 17" or "unknown". */
struct phrase describe_waker(const struct snapshot *snapshot, const struct instance_row *instance);

/* The same for a row of waits: a label, "unlabelled threads", "not yet" or "unknown". */
const char *describe_wakers(const struct snapshot *snapshot, const struct wait_row *wait);
