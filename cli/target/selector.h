/* A TARGET that names processes, and which of those now running it means. */
#pragma once

#include "cli/processes.h"

enum selector_kind {
	SELECT_NOTHING, /* a log or a stream */
	SELECT_PID,
	SELECT_NAME,
	SELECT_UNIT,
};

struct selector {
	enum selector_kind kind;
	const char *text, *name;
	bool descendants;
	struct process_id root; /* of SELECT_PID */
};

enum selector_kind selector_kind_of(const char *text);

/* Returns an exit status, and has complained unless that is 0. */
int selector_init(struct selector *selector, const char *text, bool descendants);

/* Sets `chosen` for each of the processes that it means, beside any that are set already. */
void selector_choose(const struct selector *selector, struct process_list *all, bool *chosen);

/* Says that it means no traced process. Returns STATUS_FAILED. */
int selector_complain(const struct selector *selector);
