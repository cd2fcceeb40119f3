#include "cli/top/screen.h"

#include <stdarg.h>
#include <string.h>

#include "cli/target/merged.h"

static const struct view *const views[TAB_COUNT] = {
	&findings_view, &spans_view, &threads_view, &caps_view,  &gc_view,      &counters_view,
	&marks_view,    &waits_view, &trends_view,  &bands_view, &workers_view, &functions_view,
};

/* A tab keeps its key, whichever others show. */
static const char tab_keys[TAB_COUNT + 1] = "!1234567890f";

static const struct view *const grouped_views[TAB_COUNT] = {
	[TAB_SPANS] = &categories_view,
	[TAB_THREADS] = &thread_groups_view,
};

/* The first of these that has rows. */
static int find_opening_tab(const struct screen *screen)
{
	static const int wanted[] = {TAB_SPANS, TAB_FUNCTIONS, TAB_BANDS,  TAB_THREADS, TAB_MARKS,
				     TAB_GC,    TAB_COUNTERS,  TAB_TRENDS, TAB_CAPS};

	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		if (screen->tables[wanted[i]].row_count)
			return wanted[i];
	}
	return TAB_SPANS;
}

const struct share *screen_find_worker(const struct screen *screen, const struct buffer *shares)
{
	for (size_t i = 0; screen->worker.chosen && i < BUFFER_COUNT(shares, struct share); i++) {
		const struct share *share = &BUFFER_ITEMS(shares, struct share)[i];

		if (share->snapshot->pid == screen->worker.pid &&
		    (screen->worker.pid || i == screen->worker.index))
			return share;
	}
	return NULL;
}

void screen_load(struct screen *screen, const struct figures *figures)
{
	const struct share *worker = screen_find_worker(screen, &figures->shares);
	bool merged = snapshot_count(figures->snapshot, SNAPSHOT_MEMBERS);
	const bool was_empty = !screen->tables[screen->tab].row_count;

	screen->whole = *figures;
	screen->worker.chosen = worker && merged;
	screen->figures =
		screen->worker.chosen ? (struct figures){worker->snapshot, worker->live} : *figures;
	for (int i = 0; i < TAB_COUNT; i++) {
		screen->tables[i].view = screen->is_grouped[i] ? grouped_views[i] : views[i];
		table_view_load(&screen->tables[i], i == TAB_WORKERS ? figures : &screen->figures);
	}
	/* A service that has just started has no requests yet, but they are what one came for. */
	if (!screen->is_touched && (was_empty || screen->tables[TAB_SPANS].row_count))
		screen->tab = find_opening_tab(screen);
	for (int i = 0; i < screen->depth; i++)
		pane_load(screen->panes[i], &screen->figures);
}

struct tabs screen_tabs(struct screen *screen)
{
	struct pane *pane = screen_pane(screen);

	return pane ? (struct tabs){pane->tables, pane->tab_count, &pane->tab, .last_stays = true}
		    : (struct tabs){screen->tables, TAB_COUNT, &screen->tab, tab_keys};
}

struct table_view *screen_table_view(struct screen *screen)
{
	const struct tabs tabs = screen_tabs(screen);

	return &tabs.tables[*tabs.chosen];
}

void screen_open_row(struct screen *screen)
{
	struct table_view *table = screen_table_view(screen);

	if (!table_view_length(table))
		return;
	table_view_select(table, table->selected);
	if (table->view == &workers_view) {
		screen_focus(screen, table_view_row(table, table->selected));
		return;
	}

	struct pane *pane = pane_create(table, &screen->figures);

	if (!pane)
		return;
	if (screen->depth == PANES_MAX) {
		pane_destroy(screen->panes[0]);
		memmove((void *)screen->panes, (void *)(screen->panes + 1),
			--screen->depth * sizeof(struct pane *));
	}
	screen->panes[screen->depth++] = pane;
}

void screen_close_panes(struct screen *screen, int depth)
{
	while (screen->depth > depth)
		pane_destroy(screen->panes[--screen->depth]);
}

void screen_focus(struct screen *screen, const struct member_row *member)
{
	const struct figures whole = screen->whole;
	const struct member_row *members = snapshot_rows(whole.snapshot, SNAPSHOT_MEMBERS);

	screen->worker.chosen = member;
	if (member) {
		screen->worker.pid = member->pid;
		screen->worker.index = member - members;
	}
	screen_load(screen, &whole);
	if (screen->worker.chosen)
		screen->tab = find_opening_tab(screen);
}

void screen_regroup(struct screen *screen, int tab)
{
	const struct figures whole = screen->whole;

	screen_close_panes(screen, 0);
	table_view_finish(&screen->tables[tab]);
	screen->tables[tab] = (struct table_view){0};
	screen->is_grouped[tab] = !screen->is_grouped[tab];
	screen->tab = tab;
	screen_load(screen, &whole);
}

void screen_finish(struct screen *screen)
{
	for (int i = 0; i < TAB_COUNT; i++)
		table_view_finish(&screen->tables[i]);
	screen_close_panes(screen, 0);
}

void status_line_set(struct status_line *line, enum style style, const char *format, ...)
{
	va_list arguments;

	line->style = style;
	va_start(arguments, format);
	vsnprintf(line->text, sizeof(line->text), format, arguments);
	va_end(arguments);
}
