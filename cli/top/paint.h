/* All drawing goes through a pen, which makes text harmless and keeps it within bounds. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/macros.h"
#include "base/text.h"

enum style {
	STYLE_PLAIN,
	STYLE_STRONG,
	STYLE_FAINT,
	STYLE_LABEL,
	STYLE_RUN,
	STYLE_RUNNABLE,
	STYLE_GC,
	STYLE_BLOCKED,
	STYLE_HEAP,
	STYLE_WARNING,
	STYLE_BAD,
	STYLE_HEADING, /* this and the rest have a background */
	STYLE_SORTED,
	STYLE_SELECTED,
	STYLE_CAUTION,
	STYLE_ALARM,
	STYLE_COUNT,
};

/* Writes along line `y` from `x`, and stops before `end`. Off the screen, it only moves. */
struct pen {
	int y, x, end;
};

/* Whole lines, from `top` to before `bottom`. */
struct line_range {
	int top, bottom;
};

void paint_init(void);

/* A frame is painted between these two. The first gives the whole screen. */
struct line_range paint_begin(void);
void paint_end(void);

/* Across the screen. */
struct pen pen_on_line(int y);

/* Hands the next `width` columns to a pen of their own. */
struct pen pen_take(struct pen *pen, int width);

static inline int pen_room(const struct pen *pen)
{
	return pen->end - pen->x;
}

/* Text is UTF-8. Where the locale is not, each character is replaced by an ASCII one. */
void pen_put(struct pen *pen, enum style style, const char *format, ...) PRINTF_LIKE(3, 4);

/* These two use up the pen. */
void pen_fill(struct pen *pen, enum style style);
void pen_align(struct pen *pen, enum style style, const char *text, enum text_align align);

/* Puts as many words as fit, or a part of a longer word. Returns the rest of the text. */
const char *pen_put_line(struct pen *pen, enum style style, const char *text);

/* Breaks the text so over at most `max_lines` lines. Returns how many it took. */
int pen_wrap(struct pen pen, enum style style, const char *text, int max_lines);

/* Until the next frame, a click on the columns that the pen has left counts as `key`. */
void pen_bind(const struct pen *pen, int key);
int paint_key_at(int y, int x);

/* A legend of keys along a line, each of which can be clicked. Ends with an empty one. */
struct key_hint {
	const char *name, *action; /* with no action, it is left out */
	int key;
};

void paint_key_bar(struct pen *pen, const struct key_hint *hints);
