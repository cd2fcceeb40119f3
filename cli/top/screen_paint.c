#include <curses.h>
#include <string.h>
#include <sys/param.h>

#include "cli/top/meters.h"
#include "cli/top/screen.h"

/* The table keeps this many lines before anything else gets one. */
#define TABLE_LINES 3
#define STEP_WIDTH 24 /* of a name in the path to a pane */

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
		put_badge(&pen, STYLE_SELECTED, "ONE WORKER");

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

/* "Spans > GET /cart >": the way that led to the pane. It loses its start if it is too long. */
static void paint_path(const struct screen *screen, struct pen pen)
{
	struct phrase path = {""};

	if (screen_pane(screen)->is_stale && screen->figures.live)
		put_badge(&pen, STYLE_CAUTION, "NOT UPDATED");
	for (int i = screen->depth - 2; i >= -1; i--) {
		const char *name = i < 0 ? screen->tables[screen->tab].view->title
					 : screen->panes[i]->name.text;
		char step[256];

		text_fit(step, sizeof(step), name, STEP_WIDTH);

		const struct phrase longer = phrase("%s > %s", step, path.text);

		if ((int)text_width(longer.text) + 4 > pen_room(&pen)) {
			path = phrase("… > %s", path.text);
			break;
		}
		path = longer;
	}
	pen_put(&pen, STYLE_FAINT, " %s", path.text);
}

static struct key_hint hint_at_other_key(const struct screen *screen)
{
	if (screen->depth || screen->worker.chosen)
		return (struct key_hint){"Esc", "Back", ESCAPE};
	if (screen->tab == TAB_THREADS)
		return (struct key_hint){"t", screen->is_grouped[TAB_THREADS] ? "List" : "Group",
					 't'};
	if (screen->tab == TAB_SPANS && screen->is_grouped[TAB_SPANS])
		return (struct key_hint){"c", "List", 'c'};
	return (struct key_hint){"Tab", "Next", '\t'};
}

static void paint_keys(struct screen *screen, struct pen pen)
{
	const struct table_view *table = screen_table_view(screen);
	const char *filter = table->filter;
	const bool has_rows = table->row_count;
	const struct key_hint hints[][9] = {
		[MODE_TABLE] =
			{
				{"F1", "Help", SPECIAL(KEY_F(1))},
				{"F2", "Snapshot", SPECIAL(KEY_F(2))},
				{"F3", screen->paused ? "Resume" : "Pause ", SPECIAL(KEY_F(3))},
				{"F4",
				 !has_rows ? NULL
				 : *filter ? "FILTER"
					   : "Filter",
				 SPECIAL(KEY_F(4))},
				{"F6", has_rows && !*filter ? "SortBy" : NULL, SPECIAL(KEY_F(6))},
				{"Enter", has_rows ? "Open" : NULL, '\n'},
				*filter ? (struct key_hint){"Esc", "Clear", ESCAPE}
					: hint_at_other_key(screen),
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

/* At the bottom of the area. What answers a key may take two lines. */
static void paint_note(const struct status_line *note, bool is_answer, struct line_range *area)
{
	struct pen pen = pen_on_line(-3); /* off the screen, to count the lines */

	pen_take(&pen, 1);

	const int lines =
		pen_wrap(pen, note->style, note->text, is_answer && spare_lines(*area) > 2 ? 2 : 1);

	pen.y = area->bottom -= lines;
	pen_wrap(pen, note->style, note->text, lines);
}

static void paint_figures(struct screen *screen, struct line_range area)
{
	static const struct status_line no_spans = {
		STYLE_FAINT, "No requests or spans so far. The Spans tab will show them."};
	const struct status_line *note = *screen->message.text ? &screen->message : &screen->output;
	const struct tabs tabs = screen_tabs(screen);
	struct pane *pane = screen_pane(screen);

	if (!*note->text && screen->figures.live && !*screen->trouble.text &&
	    screen->tab != TAB_SPANS && !screen->tables[TAB_SPANS].row_count)
		note = &no_spans;
	if (!pane)
		meters_paint(&screen->figures, &area);
	if (*screen->trouble.text && spare_lines(area) > 1)
		paint_status_line(&screen->trouble, area.top++);
	alerts_paint(&screen->figures, &area, MIN(spare_lines(area) - 1, pane ? 1 : 3));
	if (!pane && screen->tab != TAB_FINDINGS)
		findings_paint(&screen->figures, &area, spare_lines(area) / 2);
	if (*note->text && spare_lines(area) > 0)
		paint_note(note, note == &screen->message, &area);
	if (pane && spare_lines(area) > 5)
		paint_path(screen, pen_on_line(area.top++));
	if (pane)
		pane_paint_summary(pane, &area);
	if (spare_lines(area) > (pane ? 14 : 7))
		area.top++;

	const int tabs_line = spare_lines(area) > 0 ? area.top++ : -1;

	if (screen->mode == MODE_SORT)
		paint_sort_menu(screen, area);
	else if (pane && pane_shows_details(pane))
		pane_paint_details(pane, area);
	else
		table_view_paint(screen_table_view(screen), area);
	tabs_paint(&tabs, pen_on_line(tabs_line));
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
