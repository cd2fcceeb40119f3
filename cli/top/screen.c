#include "cli/top/screen.h"

#include <curses.h>
#include <stdarg.h>
#include <string.h>
#include <sys/param.h>

#include "cli/target/merged.h"
#include "cli/top/meters.h"

/* The table keeps this many lines before anything else gets one. */
#define TABLE_LINES 3

static const struct view *const views[VIEW_COUNT] = {
	&spans_view, &threads_view, &caps_view,  &gc_view,      &counters_view,  &marks_view,
	&waits_view, &trends_view,  &bands_view, &workers_view, &functions_view,
};

static const struct view *const grouped_views[VIEW_COUNT] = {
	[SPANS_TAB] = &categories_view,
	[THREADS_TAB] = &thread_groups_view,
};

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

	screen->whole = *figures;
	screen->worker.chosen = worker && merged;
	screen->figures =
		screen->worker.chosen ? (struct figures){worker->snapshot, worker->live} : *figures;
	for (int i = 0; i < VIEW_COUNT; i++) {
		screen->tables[i].view = screen->is_grouped[i] ? grouped_views[i] : views[i];
		table_view_load(&screen->tables[i], i == WORKERS_TAB ? figures : &screen->figures);
	}
	if (screen->tab >= WORKERS_TAB && !screen->tables[screen->tab].row_count)
		screen->tab = SPANS_TAB;
	pane_load(&screen->pane, &screen->figures);
}

bool screen_has_tab(const struct screen *screen, int tab)
{
	if (pane_is_open(&screen->pane))
		return tab < screen->pane.tab_count;
	return tab < WORKERS_TAB || screen->tables[tab].row_count;
}

struct table_view *screen_table_view(struct screen *screen)
{
	struct pane *pane = &screen->pane;

	return pane_is_open(pane) ? &pane->tables[pane->tab] : &screen->tables[screen->tab];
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
		screen->tab = 0;
}

void screen_regroup(struct screen *screen, int tab)
{
	const struct figures whole = screen->whole;

	pane_close(&screen->pane);
	table_view_finish(&screen->tables[tab]);
	screen->tables[tab] = (struct table_view){0};
	screen->is_grouped[tab] = !screen->is_grouped[tab];
	screen->tab = tab;
	screen_load(screen, &whole);
}

void screen_finish(struct screen *screen)
{
	for (int i = 0; i < VIEW_COUNT; i++)
		table_view_finish(&screen->tables[i]);
	pane_close(&screen->pane);
}

void status_line_set(struct status_line *line, enum style style, const char *format, ...)
{
	va_list arguments;

	line->style = style;
	va_start(arguments, format);
	vsnprintf(line->text, sizeof(line->text), format, arguments);
	va_end(arguments);
}

static void put_badge(struct pen *pen, enum style style, const char *word)
{
	struct pen badge = {pen->y, MAX(pen->end - (int)strlen(word) - 2, pen->x), pen->end};

	pen->end = MAX(badge.x - 1, pen->x);
	pen_put(&badge, style, " %s ", word);
}

static void paint_title(const struct screen *screen, struct pen pen)
{
	const struct snapshot *snapshot = screen->figures.snapshot;
	const char *program = snapshot_text(snapshot, snapshot->program);

	if (screen->paused)
		put_badge(&pen, STYLE_CAUTION, "PAUSED");
	if (*screen->trouble.text || !screen->paused)
		put_badge(&pen, *screen->trouble.text ? STYLE_CAUTION : STYLE_HEADING,
			  screen->state);
	if (!snapshot_is_complete(snapshot))
		put_badge(&pen, STYLE_ALARM, "LOSS");
	if (screen->worker.chosen)
		put_badge(&pen, STYLE_SELECTED, "ONE WORKER, a for all");

	pen_put(&pen, STYLE_STRONG, " %s", *program ? program : screen->source_name);
	if (snapshot_count(snapshot, SNAPSHOT_MEMBERS)) {
		pen_put(&pen, STYLE_LABEL, "  workers ");
		pen_put(&pen, STYLE_PLAIN, "%zu", snapshot_count(snapshot, SNAPSHOT_MEMBERS));
	} else if (snapshot->pid) {
		pen_put(&pen, STYLE_LABEL, "  pid ");
		pen_put(&pen, STYLE_PLAIN, "%u", snapshot->pid);
	}
	pen_put(&pen, STYLE_LABEL, screen->figures.live ? "  traced for " : "  ran for ");
	pen_put(&pen, STYLE_PLAIN, "%s", units_duration(snapshot_length_ns(snapshot)).text);
	pen_put(&pen, STYLE_FAINT, "  %s", snapshot_text(snapshot, snapshot->rts));
}

/* The tabs' titles get shorter until they fit. */
enum title_style {
	TITLES_FULL,
	TITLES_SHORT,
	TITLES_IF_FILLED,
	TITLES_NONE,
};

static const char *tab_title(const struct table_view *table, bool chosen, enum title_style titles)
{
	const struct view *view = table->view;

	if (!chosen && view != &workers_view && view != &functions_view &&
	    titles >= (table->row_count ? TITLES_NONE : TITLES_IF_FILLED))
		return "";
	return titles && view->short_title ? view->short_title : view->title;
}

static int tab_width(const char *title, enum title_style titles)
{
	return (*title ? (int)strlen(title) + 3 : 2) + (titles == TITLES_FULL);
}

static void paint_tabs(const struct screen *screen, const struct table_view *tables, int chosen,
		       struct pen line)
{
	const struct table_view *table = &tables[chosen];
	enum title_style titles = TITLES_FULL;

	for (; titles < TITLES_NONE; titles++) {
		int width = 0;

		for (int i = 0; i < VIEW_COUNT; i++) {
			if (screen_has_tab(screen, i))
				width += tab_width(tab_title(&tables[i], i == chosen, titles),
						   titles);
		}
		if (width <= pen_room(&line))
			break;
	}
	for (int i = 0; i < VIEW_COUNT; i++) {
		if (!screen_has_tab(screen, i))
			continue;

		const char *title = tab_title(&tables[i], i == chosen, titles);
		struct pen pen = pen_take(&line, tab_width(title, titles));
		enum style style = tables[i].row_count ? STYLE_LABEL : STYLE_FAINT;

		pen_bind(&pen, CLICK_TAB + i);
		pen_put(&pen, i == chosen ? STYLE_SORTED : style, " %c%s%s%s", TAB_KEYS[i],
			*title ? " " : "", title, titles ? "" : " ");
	}
	if (table_view_length(table) > table->page && table->page) {
		char place[32];

		if (snprintf(place, sizeof(place), "%d/%d ", table->selected + 1,
			     table_view_length(table)) <= pen_room(&line))
			pen_align(&line, STYLE_FAINT, place, TEXT_RIGHT);
	}
}

static void paint_keys(struct screen *screen, struct pen pen)
{
	const char *filter = screen_table_view(screen)->filter;
	struct key_hint step =
		pane_is_open(&screen->pane) ? (struct key_hint){"Esc", "Back", ESCAPE}
		: pane_can_open(screen_table_view(screen))
			? (struct key_hint){"Enter",
					    screen->tab == FUNCTIONS_TAB ? "Callers" : "Slowest",
					    '\n'}
		: screen->tab == THREADS_TAB
			? (struct key_hint){"t", screen->is_grouped[THREADS_TAB] ? "List" : "Group",
					    't'}
			: (struct key_hint){"Tab", "Next", '\t'};
	const struct key_hint hints[][8] = {
		[MODE_TABLE] =
			{
				{"F1", "Help", SPECIAL(KEY_F(1))},
				{"F2", "Snapshot", SPECIAL(KEY_F(2))},
				{"F3", screen->paused ? "Resume" : "Pause ", SPECIAL(KEY_F(3))},
				{"F4", *filter ? "FILTER" : "Filter", SPECIAL(KEY_F(4))},
				{"F6", "SortBy", SPECIAL(KEY_F(6))},
				step,
				{"F10", "Quit", SPECIAL(KEY_F(10))},
			},
		[MODE_FILTER] = {{"Enter", "Done", '\n'}, {"Esc", "Clear", ESCAPE}},
		[MODE_SORT] = {{"Enter", "Sort", '\n'}, {"Esc", "Cancel", ESCAPE}},
		[MODE_HELP] = {{"Esc", "Back", ESCAPE}, {"PgDn", "More", SPECIAL(KEY_NPAGE)}},
	};

	paint_key_bar(&pen, hints[screen->mode]);
	if (screen->mode == MODE_FILTER)
		pen_put(&pen, STYLE_SELECTED, " Filter: %s_", filter);
	else if (screen->mode == MODE_TABLE && *filter)
		pen_put(&pen, STYLE_CAUTION, " /%s ", filter);
}

static void paint_sort_menu(struct screen *screen, struct line_range area)
{
	const struct table_view *table = screen_table_view(screen);
	struct pen heading = pen_on_line(area.top++);
	int skipped = area.top - area.bottom + 1;

	pen_align(&heading, STYLE_HEADING, " Sort by", TEXT_LEFT);
	for (int i = 0; i < screen->place; i++)
		skipped += table_view_can_sort_by(table, i);
	for (int i = 0; i < VIEW_MAX_COLUMNS && area.top < area.bottom; i++) {
		if (!table_view_can_sort_by(table, i) || skipped-- > 0)
			continue;

		const struct column *column = &table->columns[i];
		struct pen pen = pen_on_line(area.top++);
		bool picked = i == screen->place;

		pen_bind(&pen, CLICK_COLUMN + i);
		pen_put(&pen, picked ? STYLE_SELECTED : STYLE_STRONG, " %-10s", column->title);
		pen_align(&pen, picked ? STYLE_SELECTED : STYLE_PLAIN, column->help, TEXT_LEFT);
	}
}

static int spare_lines(struct line_range area)
{
	return area.bottom - area.top - TABLE_LINES;
}

static void paint_status_line(const struct status_line *line, int y)
{
	struct pen pen = pen_on_line(y);

	pen_take(&pen, 1);
	pen_align(&pen, line->style, line->text, TEXT_LEFT);
}

static void paint_figures(struct screen *screen, struct line_range area)
{
	const struct status_line *note = *screen->message.text ? &screen->message : &screen->output;
	struct pane *pane = pane_is_open(&screen->pane) ? &screen->pane : NULL;

	if (pane)
		pane_paint_summary(pane, &area);
	else
		meters_paint(&screen->figures, &area);
	if (*screen->trouble.text && spare_lines(area) > 1)
		paint_status_line(&screen->trouble, area.top++);
	alerts_paint(&screen->figures, &area, MIN(spare_lines(area) - 1, 3));
	if (!pane)
		findings_paint(&screen->figures, &area, spare_lines(area) / 2);
	if (*note->text && spare_lines(area) > 0)
		paint_status_line(note, --area.bottom);
	if (spare_lines(area) > 7 && !pane)
		area.top++;

	int tabs_line = spare_lines(area) > 0 ? area.top++ : -1;
	if (pane && screen->mode != MODE_SORT)
		pane_paint_details(pane, &area);
	if (screen->mode == MODE_SORT)
		paint_sort_menu(screen, area);
	else
		table_view_paint(screen_table_view(screen), area);
	if (pane)
		paint_tabs(screen, pane->tables, pane->tab, pen_on_line(tabs_line));
	else
		paint_tabs(screen, screen->tables, screen->tab, pen_on_line(tabs_line));
}

void screen_paint(struct screen *screen)
{
	struct line_range area = paint_begin();

	if (spare_lines(area) >= 0)
		paint_title(screen, pen_on_line(area.top++));
	if (spare_lines(area) > 0 || screen->mode == MODE_FILTER)
		paint_keys(screen, pen_on_line(--area.bottom));
	if (screen->mode == MODE_HELP) {
		const struct table_view *table = screen_table_view(screen);
		int length = help_paint(table, (struct line_range){0}, 0);

		screen->place = MAX(MIN(screen->place, length - (area.bottom - area.top)), 0);
		help_paint(table, area, screen->place);
	} else {
		paint_figures(screen, area);
	}
	paint_end();
}
