/* Takes Chrome's Trace Event JSON apart, an event at a time. It does no I/O. */
#pragma once

#include "base/decimal.h"
#include "base/names.h"

enum chrome_text {
	CHROME_NAME,
	CHROME_CATEGORY,
	CHROME_PID,
	CHROME_TID,
	CHROME_ID,
	CHROME_LOCAL_ID, /* one that holds only within its process */
	CHROME_PLACE,
	CHROME_DETAIL,     /* from here on, of `args` */
	CHROME_GIVEN_NAME, /* of a process or thread */
	CHROME_SUBSCRIPT,
	CHROME_UNFINISHED,
	CHROME_TEXTS,
};

#define CHROME_NO_TIME INT64_MIN

/* A text past this length is cut, and ends in a hash of the whole, so that it stays distinct. */
#define CHROME_TEXT_MAX 1024

/* A text that is absent is empty, and a number is its digits. */
struct chrome_event {
	char phase;  /* or 0 */
	bool is_sum; /* one of clang's totals */
	int64_t time_ns, length_ns;
	struct strview texts[CHROME_TEXTS];
	struct strview values; /* of a counter: each is a struct decimal, then its key and a NUL */
	unsigned key_count;    /* of a counter: its values, usable or not */
	struct strview attributes; /* the other members of `args`, as in eventlog/attributes.h */
	uint64_t offset, size;
};

/*
 * Whether the name, after any @ signs, is one of `args` that has a meaning of its own. An attribute
 * of such a name is written with one more @.
 */
bool chrome_is_reserved(struct strview name);

struct chrome_parser_opts {
	void (*take)(void *context, const struct chrome_event *event);
	void *context;
	uint64_t *skipped; /* counts, by enum chrome_skip */
	bool refuses_own;  /* what evtap wrote counts as no trace */
};

struct chrome_parser;

int chrome_parser_create(const struct chrome_parser_opts *opts, struct chrome_parser **out);
void chrome_parser_destroy(struct chrome_parser *parser);

/* Returns 0, -ENOMEM, -ENOMSG if this is no trace, or -EBADMSG for a trace that is bad JSON. */
int chrome_parser_feed(struct chrome_parser *parser, const char *bytes, size_t size);

/* Returns 0, -ENOMSG, or -ENODATA for a trace that is cut short. */
int chrome_parser_end(const struct chrome_parser *parser);

/* After -EBADMSG: what is wrong, and at which byte. */
const char *chrome_parser_fault(const struct chrome_parser *parser);
