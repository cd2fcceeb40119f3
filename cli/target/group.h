/* What TARGETs stand for: a set of members that changes as processes start and end. */
#pragma once

#include "cli/target/target.h"

struct group;

struct group_opts {
	bool children; /* each process brings its descendants, also those born later */
	bool patient;  /* a name or a unit may have no process yet */
	bool single;   /* without `children`, a name or a wrapper means one process at a time */
};

/* It stays where it is until it is removed. */
struct member {
	struct target *target; /* the group's own */
	const char *text;      /* the TARGET that brought it */
	char name[256];        /* its program's, or else its target's; escape it */
	pid_t pid;             /* 0 unless it is a process on this machine */
	uint64_t born_ns;      /* since boot; with the pid, it tells a process from any other */
	unsigned run;          /* among those of one TARGET, it is another after a restart */
	bool ended;            /* its process has gone; its target may yet give its last figures */
};

/* Returns an exit status, and has complained unless that is 0. `texts` must outlive the group. */
int group_open(char *const *texts, size_t count, const struct group_opts *opts, struct group **out);
void group_destroy(struct group *group);

/* Silently marks the members that have ended, and adds new processes at the end. None is twice. */
void group_refresh(struct group *group);

/* Whether a refresh may ever add a member. */
bool group_may_grow(const struct group *group);

/* Whether group_open() complained of a process that it could not watch, and went on without it. */
bool group_left_any_out(const struct group *group);

/* If it has one member and will have no other, destroys it and gives that target. Else NULL. */
struct target *group_dissolve(struct group *group);

size_t group_count(const struct group *group);
struct member *group_at(const struct group *group, size_t index);

/* For a member that has ended, which stays until this call. Those after it move up. */
void group_remove(struct group *group, size_t index);
