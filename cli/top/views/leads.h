/* Rows of different kinds in one list. Each leads to a row of another view. */
#pragma once

#include "cli/top/view.h"

struct lead {
	const char *role; /* what it is to the subject */
	struct phrase name;
	uint64_t ns;
	uint32_t place;
	struct link link; /* may lead nowhere */
};

/* Named as the row that it leads to. Adds nothing if there is none. `ns` may be FIGURE_NONE. */
void leads_add(const struct figures *figures, struct buffer *rows, const char *role,
	       struct link link, uint64_t ns);
void leads_add_named(struct buffer *rows, const char *role, const char *name, struct link link,
		     uint64_t ns);

/* The threads with the label that ended these waits. */
void leads_add_wakers(const struct figures *figures, struct buffer *rows,
		      const struct wait_row *wait);

extern const struct column lead_columns[];
struct link lead_follow(const struct figures *figures, const void *row);

#define LEADS_VIEW(its_title, make)                                                                \
	{                                                                                          \
		.title = (its_title), .when_empty = "Nothing is listed here now.",                 \
		.make_rows = (make), .row_size = sizeof(struct lead), .columns = lead_columns,     \
		.follow = lead_follow,                                                             \
	}
