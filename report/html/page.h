/* The HTML report: one page that needs no network, from one pass over the events. */
#pragma once

#include <stdio.h>

#include "eventlog/event.h"
#include "snapshot/snapshot.h"

struct page;
struct text_filter;

/* Which of the program's markers and messages are drawn. */
struct trace_filter {
	bool none, with_messages;
	struct text_filter *included, *excluded; /* each may be NULL */
	bool (*finds)(struct text_filter *filter, struct strview text);
};

struct heap_chart_opts {
	uint32_t bands, table_rows; /* UINT32_MAX for all */
	const char *order;          /* size, stddev, name, number or gradient */
	bool reversed;
	uint64_t top_bytes;
	const char *colours; /* six hexadecimal digits each */
};

/* Zero means the default. Its pointers must last as long as the page. */
struct page_opts {
	const char *source; /* the log's name, for the commands that the page suggests */
	uint64_t from_ns, to_ns, slow_ns; /* as in analyzer_opts */
	uint64_t first_ns, last_ns;       /* of the events that it will cover */
	const char *first_view;           /* the tab that opens, by its id in views.js */
	struct buffer flushes;            /* of struct log_flush, if they are known */
	struct trace_filter traces;
	struct heap_chart_opts heap;
	const char **colours; /* each passes page_is_colour(); the list ends with NULL */
	const char *cause;    /* why the page was made, to be said at its top */
	const char *program;  /* these two as in analyzer_opts */
	bool live;
	bool is_heap_profile; /* a .hp file, which has nothing but censuses and markers */
};

/* Whether this is NAME=#RRGGBB, for one of the page's colours. */
bool page_is_colour(const char *text);

/* Each returns 0 or a negative errno. */
int page_create(const struct page_opts *opts, struct page **out);
void page_destroy(struct page *page);

int page_feed(struct page *page, const struct event_batch *batch);

/* `to_ns` has come, so no more need be fed. */
bool page_is_done(const struct page *page);

/* No event follows. Gives the figures of the whole, which last as long as the page. */
int page_end(struct page *page, const struct snapshot **out);

int page_write(struct page *page, FILE *out);

/* In place of the page: the heap's data as JSON, for programs. */
int page_write_heap(struct page *page, FILE *out);
