#include "analyzer/threads/deadlocks.h"

#include "analyzer/history/causes.h"
#include "analyzer/spans/slowest.h"
#include "analyzer/threads/black_holes.h"
#include "analyzer/threads/deadlock_search.h"

#define MEMBERS_MAX 256

void deadlock_finish(struct analyzer *analyzer, struct deadlock *deadlock)
{
	buffer_for_each (struct deadlock_member, member, &deadlock->members) {
		hold_assign(&member->hold, &(struct hold){0});
		instance_release(analyzer, member->instance);
	}
	buffer_finish(&deadlock->members);
	*deadlock = (struct deadlock){0};
}

struct deadlock deadlock_now(struct analyzer *analyzer)
{
	struct deadlock deadlock = {.found_ns = analyzer->now_ns};
	struct buffer found = {0};

	deadlock_search(analyzer, &found);
	buffer_for_each (const struct stuck_thread, stuck, &found) {
		if (BUFFER_COUNT(&deadlock.members, struct deadlock_member) == MEMBERS_MAX) {
			deadlock.left_out++;
			continue;
		}

		const struct hold hold = hold_of(analyzer, stuck->thread,
						 wait_reason_of(stuck->thread->stop_status));
		struct deadlock_member *member = buffer_append(
			&deadlock.members, &(struct deadlock_member){.role = stuck->role},
			sizeof(*member));

		if (!analyzer_got(analyzer, member))
			break;
		hold_assign(&member->hold, &hold);
		member->outermost = stuck->work ? stuck->work->label : NULL;
		member->instance = stuck->work ? instance_create(analyzer, stuck->work) : NULL;
	}
	analyzer_check(analyzer, found.failed ? -ENOMEM : 0);
	buffer_finish(&found);
	return deadlock;
}

static void add_rows(struct draft *draft, const struct deadlock *deadlock)
{
	size_t left = BUFFER_COUNT(&deadlock->members, struct deadlock_member);

	buffer_for_each (const struct deadlock_member, member, &deadlock->members) {
		struct held_row row = hold_row(draft, &member->hold, member->role);

		if (deadlock->broken_ns)
			row.wait_ns += deadlock->broken_ns - deadlock->found_ns;
		row.broken_ns = deadlock->broken_ns;
		row.left_out = --left ? 0 : deadlock->left_out;
		if (member->instance) {
			row.outermost = draft_add_text(draft, member->outermost->name.text);
			row.instance = causes_add_open_instance(draft, member->instance);
		}
		draft_add_row(draft, SNAPSHOT_HELD, &row);
	}
}

void deadlocks_add_rows(struct draft *draft, struct analyzer *analyzer)
{
	struct deadlock present = deadlock_now(analyzer);

	if (present.members.size)
		add_rows(draft, &present);
	else if (analyzer->broken_deadlock.broken_ns >= draft->head.start_ns)
		add_rows(draft, &analyzer->broken_deadlock);
	deadlock_finish(analyzer, &present);
}

void deadlocks_finish(struct analyzer *analyzer)
{
	deadlock_finish(analyzer, &analyzer->searched_deadlock);
	deadlock_finish(analyzer, &analyzer->broken_deadlock);
}
