/* The processes and logs that TARGETs name. The set changes as processes start and end. */
#pragma once

#include "cli/target/target.h"

struct group;

struct group_opts {
	bool children; /* each process brings its descendants, also those born later */
	bool patient;  /* a name or a unit may have no process yet */
	bool single;   /* without `children`, a name or a wrapper means one process at a time */
	bool samples_suffice; /* a process that is not traced is sampled from outside, with BPF */
	bool from_outside;    /* with `samples_suffice`: so is one that is traced */
};

/* Its address does not change. */
struct group_member {
	struct target *target; /* owned by the group */
	const char *text;      /* the TARGET that matched it */
	char name[256];        /* its program's, or else its target's; escape it */
	pid_t pid;             /* 0 unless it is a process on this machine */
	uint64_t born_ns;      /* since boot; pid and born_ns together are unique */
	unsigned run;          /* rises each time that the TARGET's program restarts */
	bool ended;            /* its process has exited, but its last figures may be unread */
};

/* Returns an exit status, and has complained unless that is 0. `texts` must outlive the group. */
int group_open(char *const *texts, size_t count, const struct group_opts *opts, struct group **out);
void group_destroy(struct group *group);

/* Marks the members that have ended, and appends new processes. It prints nothing. */
void group_refresh(struct group *group);

/* Whether a refresh may ever add a member. */
bool group_may_grow(const struct group *group);

/* Whether group_open() complained of a process that it could not watch, and went on without it. */
bool group_left_any_out(const struct group *group);

/* If the group has one member and cannot grow, frees it and returns that target. Else NULL. */
struct target *group_dissolve(struct group *group);

size_t group_count(const struct group *group);
struct group_member *group_at(const struct group *group, size_t index);

/* A member that has ended stays until this call. The later members move down by one. */
void group_remove(struct group *group, size_t index);
