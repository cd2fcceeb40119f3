/* A script says which rows a report has. */
#pragma once

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/error.h"
#include "report/timed/activity.h"

enum term_kind {
	TERM_GC,
	TERM_UNCOVERED,
	TERM_SPAN,  /* one label and subscript */
	TERM_LABEL, /* one label, with any subscript */
	TERM_SPANS,
	TERM_THREAD,
	TERM_THREADS, /* those that pass `pattern`, if there is one */
	TERM_RUNTIME,
};

struct term {
	enum term_kind kind;
	bool excludes; /* it follows `except` */
	bool inverted; /* of the pattern */
	uint64_t id;
	struct strview label;
	pcre2_code *pattern;
};

enum step_kind {
	STEP_SECTION,
	STEP_ONE,
	STEP_SUM,
	STEP_ALL,
};

enum order {
	ORDER_LISTED,
	ORDER_NAME,
	ORDER_TOTAL,
	ORDER_START,
};

/* One command of a script. */
struct step {
	enum step_kind kind;
	enum order order;
	const char *title;   /* or NULL */
	struct buffer terms; /* of struct term: its filter */
};

/* Zero it, and set the first two. */
struct script {
	const char *path;   /* NULL for a default script */
	bool hides_runtime; /* the filter `thread` leaves out the runtime's threads */
	struct buffer steps;
	pcre2_match_data *match;
};

extern const char script_help[];

/* Each adds to the script, and returns 0 or a negative errno. */
int script_read(struct script *script, struct error *error);
int script_parse(struct script *script, const char *text, struct error *error);

void script_finish(struct script *script);
bool script_has_term(const struct script *script, enum term_kind kind);

static inline size_t script_step_count(const struct script *script)
{
	return BUFFER_COUNT(&script->steps, struct step);
}
