/* Finds the running processes that a TARGET matches. */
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

/* Sets `chosen` for each process that matches. Entries that are set already stay set. */
void selector_choose(const struct selector *selector, struct process_list *all, bool *chosen);

/* Reports that it matches no traced process. Returns STATUS_FAILED. */
int selector_complain(const struct selector *selector);
