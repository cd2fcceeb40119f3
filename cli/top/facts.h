/* All that is known of one row, as lines of text. */
#pragma once

#include "base/buffer.h"
#include "cli/top/paint.h"

/* Zeroed, it is empty. It holds copies, so it outlives the snapshot. */
struct facts {
	struct buffer texts; /* a term, its value and what it means; and so on */
};

/* An empty value adds nothing. `meaning` may be empty. */
void facts_add_explained(struct facts *facts, const char *term, const char *value,
			 const char *meaning);

static inline void facts_add(struct facts *facts, const char *term, const char *value)
{
	facts_add_explained(facts, term, value, "");
}

void facts_finish(struct facts *facts);

/* Returns their length in lines, of which `first_line` and those after it fill the area. */
int facts_paint(const struct facts *facts, struct line_range area, int first_line);

/* Paints terms and values side by side, as many as fit. Returns the lines taken. */
int facts_paint_brief(const struct facts *facts, struct line_range area);
