/* The analyzer has found the threads that are stuck together. Those of a process are one finding.
 */
#include "snapshot/findings/rules.h"

bool is_in_deadlock(const struct symptom *deadlock, const struct held_row *row)
{
	return row->role != HELD_BY_THUNK && row->pid == deadlock->held->pid;
}

void find_deadlocks(const struct snapshot *snapshot, struct ranking *rankings)
{
	struct symptom deadlock = {SYMPTOM_DEADLOCK};

	/* The rows of a process lie together. */
	snapshot_for_each (struct held_row, row, snapshot, SNAPSHOT_HELD) {
		if (deadlock.held && row->pid != deadlock.held->pid) {
			symptom_offer(snapshot, rankings, deadlock);
			deadlock = (struct symptom){SYMPTOM_DEADLOCK};
		}
		if (row->role < HELD_BEHIND && (!deadlock.held || row->wait_ns > deadlock.weight)) {
			deadlock.held = row;
			deadlock.weight = row->wait_ns;
		}
	}
	if (deadlock.held)
		symptom_offer(snapshot, rankings, deadlock);
}

bool is_deadlocked(const struct snapshot *snapshot, const struct instance_row *instance)
{
	snapshot_for_each (struct held_row, row, snapshot, SNAPSHOT_HELD) {
		const uint64_t at_ns = row->broken_ns;
		const bool was_open =
			at_ns ? instance->start_ns <= at_ns &&
					instance->start_ns + instance->duration_ns >= at_ns
			      : instance->roles & INSTANCE_OPEN;

		if (was_open && row->role != HELD_BY_THUNK && row->thread == instance->thread &&
		    row->pid == instance->pid && !instance->native)
			return true;
	}
	return false;
}
