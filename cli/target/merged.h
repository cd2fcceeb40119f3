/* A group as one target, whose figures are its members' taken together. */
#pragma once

#include "cli/target/group.h"
#include "cli/target/share.h"

#define CHILDREN_OPTION                                                                            \
	{                                                                                          \
		"children", "include child processes, at any depth, and those that start later"    \
	}

/* As target_open(). If there can only ever be one member, it returns that member's target. */
int target_open_merged(char *const *texts, size_t count, const struct group_opts *opts,
		       struct target **out);

/* A member's target, or NULL past the last. A target that is not merged is its own only part. */
struct target *target_part(struct target *target, size_t index);

/*
 * Appends a struct share for each member that has figures, in the order of SNAPSHOT_MEMBERS; none
 * if the target is not merged. Rows past the last share are of members that ended long ago.
 */
void target_copy_shares(struct target *target, struct buffer *shares);

/* As input_judge(), for a target's latest snapshot. It also reports members that are missing. */
int target_judge(struct target *target, const struct snapshot *snapshot);
