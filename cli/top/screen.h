/* What the view shows, and how keys change it. It knows nothing of where snapshots come from. */
#pragma once

#include "cli/top/pane.h"
#include "cli/top/tabs.h"

#define PANES_MAX 32 /* past that, the way back leaves out the first */

enum {
	TAB_FINDINGS,
	TAB_SPANS,
	TAB_THREADS,
	TAB_CAPS,
	TAB_GC,
	TAB_COUNTERS,
	TAB_MARKS,
	TAB_WAITS,
	TAB_TRENDS,
	TAB_BANDS,
	TAB_WORKERS,
	TAB_FUNCTIONS,
	TAB_COUNT,
};

enum screen_mode {
	MODE_TABLE,
	MODE_FILTER,
	MODE_SORT,
	MODE_HELP,
};

/* What a key asks of the screen's owner. */
enum screen_request {
	REQUEST_NONE,
	REQUEST_SNAPSHOT,
	REQUEST_QUIT,
};

struct status_line {
	enum style style;
	char text[1024]; /* may be empty */
};

struct screen {
	/* The owner sets these. */
	const char *source_name;
	const char *state;          /* a word for the title: "LIVE" */
	struct status_line trouble; /* why the figures no longer change */
	struct status_line message; /* above the keys, until the next one is pressed */
	struct status_line output;  /* there too, when there is no message */

	struct figures whole;
	struct figures figures; /* the whole, or one worker's */
	struct {
		bool chosen;
		uint32_t pid;
		size_t index; /* tells logs apart, which have no pid */
	} worker;
	struct table_view tables[TAB_COUNT];
	int tab;
	bool is_touched;               /* a key has been pressed, so the tab is the user's choice */
	struct pane *panes[PANES_MAX]; /* each covers the one before, and the first the tables */
	int depth;
	enum screen_mode mode;
	int place; /* the column picked in MODE_SORT; the first line in MODE_HELP */
	bool paused;
	bool is_grouped[TAB_COUNT]; /* spans by category, or threads in groups */
};

/* The screen refers to the figures until the next load. */
void screen_load(struct screen *screen, const struct figures *figures);

/* Shows one worker's figures, given its row in the whole; or with NULL, the whole. */
void screen_focus(struct screen *screen, const struct member_row *member);

/* Goes to the table of spans or of threads, and groups its rows or lists them again. */
void screen_regroup(struct screen *screen, int tab);

/* The share of the worker on show; NULL if the whole is. */
const struct share *screen_find_worker(const struct screen *screen, const struct buffer *shares);

/* The one on show, or NULL. */
static inline struct pane *screen_pane(const struct screen *screen)
{
	return screen->depth ? screen->panes[screen->depth - 1] : NULL;
}

/* Goes into the selected row. */
void screen_open_row(struct screen *screen);

/* Until only so many are left. */
void screen_close_panes(struct screen *screen, int depth);

/* Those of the pane, if one is open. */
struct tabs screen_tabs(struct screen *screen);

/* The one on show. */
struct table_view *screen_table_view(struct screen *screen);

void screen_finish(struct screen *screen);

void screen_paint(struct screen *screen);
enum screen_request screen_take_key(struct screen *screen, int key);

/* Returns its length in lines, of which `first_line` and those after it fill the area. */
int help_paint(const struct table_view *table, struct line_range area, int first_line);

void status_line_set(struct status_line *line, enum style style, const char *format, ...)
	PRINTF_LIKE(3, 4);
