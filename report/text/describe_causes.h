/* Words for symptoms, instances and waits. As in describe.h, the caller must escape them. */
#pragma once

#include "base/units.h"
#include "report/text/describe.h"
#include "snapshot/findings.h"

/* "slow", "convoy". */
const char *describe_symptom_kind(enum symptom_kind kind);

/* One sentence, with what matters most at its start. */
struct phrase describe_symptom(const struct snapshot *snapshot, const struct symptom *symptom);

/* "-A64m". */
struct units describe_gc_flag(struct gc_advice advice);

/* "14:03:20.125", in UTC; or without a wall clock, "1.250s" into the run. */
struct units describe_moment(const struct snapshot *snapshot, uint64_t time_ns);

/* Of an instance. Each is empty if there is nothing to tell. describe_messages() joins the two
 * before it. */
struct phrase describe_owner(const struct snapshot *snapshot, const struct instance_row *row);
struct phrase describe_plain_messages(const struct snapshot *snapshot,
				      const struct instance_row *row);
struct phrase describe_attributes(const struct snapshot *snapshot, const struct instance_row *row);
struct phrase describe_messages(const struct snapshot *snapshot, const struct instance_row *row);
struct phrase describe_inner(const struct snapshot *snapshot, const struct instance_row *row);
struct phrase describe_longest_wait(const struct snapshot *snapshot,
				    const struct instance_row *row);

/* "380ms in `db`, on a child thread, waiting for I/O". */
struct phrase describe_cause(const struct snapshot *snapshot, const struct instance_row *row);

/* "2ms running, 1ms runnable, ...". */
struct phrase describe_split(const struct instance_row *row);

/* Of a request: "status 502, trace 4bf9...". Either may be empty. */
struct phrase describe_outcome(const struct instance_row *row, bool if_it_went_well);
struct phrase describe_trace_id(const struct instance_row *row);

/* "`request` 7 (GET /cart)". */
struct phrase describe_instance(const struct snapshot *snapshot, const char *name,
				const struct instance_row *row);

/* "running", "waiting for I/O". NULL if it is unknown. */
const char *describe_activity(enum thread_activity activity, enum wait_reason reason);

/* Whether another thread ended its longest wait, or might have. */
static inline bool has_waker(const struct instance_row *row)
{
	return row->longest_wait_ns && row->wait_reason != WAIT_REASON_FOREIGN &&
	       !((row->native || row->roles & INSTANCE_OPEN) && row->waker == FIGURE_NONE);
}

/* "request > checkout", "(no span)". */
struct phrase describe_wait_place(const struct snapshot *snapshot, const struct wait_row *wait);
