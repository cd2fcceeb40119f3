#include "cli/target/merged.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/thread.h"
#include "cli/command.h"
#include "snapshot/merge.h"

/* How long to wait for a member that has answered before, and now hangs. */
#define STRAGGLER_MS 500

/* How often a period looks for new members. */
#define SEARCH_MS 100

/* Only this many ended members keep their own figures. Older ones are added together. */
#define ENDED_MAX 64

struct merged {
	struct target target;
	struct group *group;
	struct buffer shares;       /* of struct share, one for each member */
	struct buffer saved_shares; /* the shares of the totals, while `shares` holds history */
	bool in_history;
	struct snapshot *folded;      /* may be NULL */
	struct target *failed_member; /* the source of the last error; or NULL */
	char name[32];
};

static const struct target_kind live_kind, saved_kind;

static struct merged *as_merged(const struct target *target)
{
	bool is_merged = target->kind == &live_kind || target->kind == &saved_kind;

	return is_merged ? container_of(target, struct merged, target) : NULL;
}

static size_t count_of(const struct merged *merged)
{
	return BUFFER_COUNT(&merged->shares, struct share);
}

static struct share *share_of(const struct merged *merged, size_t index)
{
	return &BUFFER_ITEMS(&merged->shares, struct share)[index];
}

static struct snapshot *copy_snapshot(const struct snapshot *snapshot)
{
	struct snapshot *copy = malloc(snapshot->size);

	return copy ? memcpy(copy, snapshot, snapshot->size) : NULL;
}

/* Makes a share for each new member. If only one is running, the target takes its identity. */
static int note_members(struct merged *merged)
{
	const struct target *only = NULL;
	size_t count = group_count(merged->group), running = 0;

	for (size_t i = 0; i < count; i++)
		if (!group_at(merged->group, i)->ended && !running++)
			only = group_at(merged->group, i)->target;
	merged->target.pid = running == 1 ? only->pid : 0;
	merged->target.client = running == 1 ? only->client : NULL;
	if (count && !buffer_extend_to(&merged->shares, count * sizeof(struct share)))
		return -ENOMEM;
	return 0;
}

static void remove_member(struct merged *merged, size_t index)
{
	free(share_of(merged, index)->snapshot);
	merged->shares.size -= sizeof(struct share);
	memmove(share_of(merged, index), share_of(merged, index + 1),
		merged->shares.size - index * sizeof(struct share));
	group_remove(merged->group, index);
}

static bool was_restarted(const struct merged *merged, size_t index)
{
	const struct group_member *old = group_at(merged->group, index);

	for (size_t i = index + 1; i < count_of(merged); i++) {
		const struct group_member *later = group_at(merged->group, i);

		if (later->text == old->text && later->run != old->run)
			return true;
	}
	return false;
}

static bool fold(struct merged *merged, const struct snapshot *snapshot)
{
	const struct snapshot *parts[] = {snapshot, merged->folded};
	struct snapshot *folded;

	if (snapshot_merge(parts, merged->folded ? 2 : 1, &folded))
		return false;
	free(merged->folded);
	merged->folded = folded;
	return true;
}

static void drop_ended_members(struct merged *merged)
{
	for (size_t i = count_of(merged), ended = 0; i--;) {
		const struct share *share = share_of(merged, i);

		if (!group_at(merged->group, i)->ended)
			continue;
		if (was_restarted(merged, i)) {
			remove_member(merged, i);
			free(merged->folded);
			merged->folded = NULL;
		} else if (share->err == -ESRCH &&
			   (!share->snapshot ||
			    (++ended > ENDED_MAX && fold(merged, share->snapshot)))) {
			remove_member(merged, i);
		}
	}
}

static void update_share(struct merged *merged, size_t index, enum snapshot_scope scope,
			 int timeout_ms)
{
	struct target *target = group_at(merged->group, index)->target;
	struct share *share = share_of(merged, index);
	struct snapshot *snapshot;

	if (share->err == -ESRCH || (share->snapshot && !target->kind->live))
		return;
	if (share->snapshot && count_of(merged) > 1)
		timeout_ms = MIN(timeout_ms, STRAGGLER_MS);
	share->err = target->kind->snapshot(target, scope, timeout_ms, &snapshot);
	if (!share->err) {
		free(share->snapshot);
		share->snapshot = snapshot;
	}
}

/* Returns 0 if some member has given figures, and every saved log has. */
static int find_error(struct merged *merged)
{
	int err = group_may_grow(merged->group) ? TARGET_AWAITED : -ESRCH;
	bool answered = false;

	merged->failed_member = NULL;
	for (size_t i = 0; i < count_of(merged); i++) {
		struct target *target = group_at(merged->group, i)->target;
		int own = share_of(merged, i)->err;

		answered |= !own;
		if (!own || own == -ESRCH)
			continue;
		merged->failed_member = target;
		err = own;
		if (!target->kind->live)
			return err;
	}
	return answered ? 0 : err;
}

static int merge_shares(struct merged *merged, struct snapshot **out)
{
	int err = note_members(merged);

	if (err || (err = find_error(merged)))
		return err;

	const struct snapshot **parts = calloc(count_of(merged) + 1, sizeof(struct snapshot *));
	size_t count = 0;

	if (!parts)
		return -ENOMEM;
	for (size_t i = 0; i < count_of(merged); i++)
		if (share_of(merged, i)->snapshot)
			parts[count++] = share_of(merged, i)->snapshot;
	if (merged->folded && !merged->in_history)
		parts[count++] = merged->folded;
	if (count != 1)
		err = snapshot_merge(parts, count, out);
	else if (!(*out = copy_snapshot(parts[0])))
		err = -ENOMEM;
	free(parts);
	return err;
}

/* History covers only running members, so it must not replace the totals of ended ones. */
static void switch_shares(struct merged *merged, bool to_history)
{
	if (merged->in_history) {
		shares_finish(&merged->shares);
		merged->shares = merged->saved_shares;
		merged->saved_shares = (struct buffer){0};
	}
	if (to_history) {
		merged->saved_shares = merged->shares;
		merged->shares = (struct buffer){0};
	}
	merged->in_history = to_history;
}

static int refresh(struct merged *merged, enum snapshot_scope scope)
{
	int state;

	/* The live view may cancel this thread. That must not happen while the group changes. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	switch_shares(merged, scope == SCOPE_HISTORY);
	group_refresh(merged->group);

	int err = note_members(merged);

	if (!err && !merged->in_history)
		drop_ended_members(merged);
	pthread_setcancelstate(state, NULL);
	return err;
}

static int merged_snapshot(struct target *target, enum snapshot_scope scope, int timeout_ms,
			   struct snapshot **out)
{
	struct merged *merged = as_merged(target);
	int err = refresh(merged, scope);

	if (err)
		return err;
	for (size_t i = 0; i < count_of(merged); i++) {
		if (merged->in_history && group_at(merged->group, i)->ended)
			share_of(merged, i)->err = -ESRCH;
		update_share(merged, i, scope, timeout_ms);
	}
	return merge_shares(merged, out);
}

struct waiter {
	struct thread thread;
	struct target *target;
	uint64_t length_ns;
	struct share share;
};

static void await_period(void *context)
{
	struct waiter *waiter = context;

	waiter->share.err = waiter->target->kind->period(waiter->target, waiter->length_ns,
							 &waiter->share.snapshot);
}

/* Members that start within the period give their totals, since those lie within it too. */
static int merged_period(struct target *target, uint64_t length_ns, struct snapshot **out)
{
	struct merged *merged = as_merged(target);
	size_t count = count_of(merged);
	struct waiter *waiters = calloc(count + 1, sizeof(*waiters));
	uint64_t end_ns = clock_now_ns() + length_ns;

	if (!waiters)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		waiters[i] = (struct waiter){.target = group_at(merged->group, i)->target,
					     .length_ns = length_ns};

		int err =
			thread_start(&waiters[i].thread, "evtap-period", await_period, &waiters[i]);

		if (err)
			waiters[i].share.err = err;
	}
	for (uint64_t now_ns;
	     group_may_grow(merged->group) && (now_ns = clock_now_ns()) < end_ns;) {
		poll(NULL, 0, (int)MIN(SEARCH_MS, howmany(end_ns - now_ns, NS_PER_MS)));
		group_refresh(merged->group);
		if (!buffer_extend_to(&merged->shares,
				      group_count(merged->group) * sizeof(struct share)))
			break;
		for (size_t i = count; i < count_of(merged); i++)
			update_share(merged, i, SCOPE_TOTALS, TARGET_TIMEOUT_MS);
	}
	for (size_t i = 0; i < count; i++) {
		thread_join(&waiters[i].thread);
		free(share_of(merged, i)->snapshot);
		*share_of(merged, i) = waiters[i].share;
	}
	free(waiters);
	return merge_shares(merged, out);
}

static int merged_explain(const struct target *target, int err)
{
	const struct target *failed_member = as_merged(target)->failed_member;

	if (failed_member)
		return failed_member->kind->explain(failed_member, err);
	if (err == -ESRCH || err == TARGET_AWAITED)
		return complain("%s ended before it answered", target->name);
	return complain("cannot watch %s: %s", target->name, strerror(-err));
}

static void merged_destroy(struct target *target)
{
	struct merged *merged = as_merged(target);

	group_destroy(merged->group);
	shares_finish(&merged->shares);
	shares_finish(&merged->saved_shares);
	free(merged->folded);
	free(merged);
}

static const struct target_kind live_kind = {
	.live = true,
	.snapshot = merged_snapshot,
	.period = merged_period,
	.explain = merged_explain,
	.destroy = merged_destroy,
};

static const struct target_kind saved_kind = {
	.snapshot = merged_snapshot,
	.explain = merged_explain,
	.destroy = merged_destroy,
};

int target_open_merged(char *const *texts, size_t count, const struct group_opts *opts,
		       struct target **out)
{
	struct group *group;
	int status = group_open(texts, count, opts, &group);

	if (status || (*out = group_dissolve(group)))
		return status;

	struct merged *merged = calloc(1, sizeof(*merged));
	bool live = group_may_grow(group);

	if (!merged) {
		group_destroy(group);
		return complain("out of memory");
	}
	for (size_t i = 0; i < group_count(group); i++)
		live |= group_at(group, i)->target->kind->live;
	merged->group = group;
	merged->target = (struct target){live ? &live_kind : &saved_kind,
					 count == 1 ? texts[0] : merged->name};
	snprintf(merged->name, sizeof(merged->name), "%zu targets", count);
	if (note_members(merged)) {
		merged_destroy(&merged->target);
		return complain("out of memory");
	}
	*out = &merged->target;
	return STATUS_DONE;
}

struct target *target_part(struct target *target, size_t index)
{
	const struct merged *merged = as_merged(target);

	if (!merged)
		return index ? NULL : target;
	return index < count_of(merged) ? group_at(merged->group, index)->target : NULL;
}

void target_copy_shares(struct target *target, struct buffer *shares)
{
	const struct merged *merged = as_merged(target);

	for (size_t i = 0; merged && i < count_of(merged); i++) {
		struct share share = *share_of(merged, i);
		const struct group_member *member = group_at(merged->group, i);

		if (!share.snapshot)
			continue;
		share.snapshot = copy_snapshot(share.snapshot);
		share.live = member->target->kind->live;
		snprintf(share.name, sizeof(share.name), "%s", member->name);
		if (member->ended)
			share.err = -ESRCH;
		if (!share.snapshot || !buffer_append(shares, &share, sizeof(share))) {
			free(share.snapshot);
			shares->failed = true;
			return;
		}
	}
}

int target_judge(struct target *target, const struct snapshot *snapshot)
{
	const struct merged *merged = as_merged(target);

	if (!merged)
		return input_judge(target->name, snapshot);

	bool lacking = group_left_any_out(merged->group), damaged = false;

	for (size_t i = 0; i < count_of(merged); i++) {
		const struct target *part = target_part(target, i);
		const struct share *share = share_of(merged, i);

		if (share->snapshot) {
			damaged |= input_judge(part->name, share->snapshot);
		} else {
			part->kind->explain(part, share->err);
			lacking = true;
		}
	}
	if (lacking)
		complain("the figures cover the other processes only");
	return lacking || damaged ? STATUS_PARTIAL : STATUS_DONE;
}
