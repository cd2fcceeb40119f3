/* What each key does in each of the screen's modes. help.c tells the user. */
#include <curses.h>
#include <limits.h>
#include <string.h>
#include <wctype.h>

#include "cli/top/screen.h"

static void edit_filter(struct screen *screen, struct table_view *table, int key)
{
	size_t length = strlen(table->filter);

	if (key == '\n' || key == ESCAPE)
		screen->mode = MODE_TABLE;
	if (key == ESCAPE || key == CONTROL('U')) {
		length = 0;
	} else if (key == BACKSPACE) {
		while (length && (table->filter[--length] & 0xc0) == 0x80)
			continue;
	} else if (key >= SPECIAL(0)) {
		table_view_take_key(table, key);
	} else if (iswprint(key) && length + MB_LEN_MAX < sizeof(table->filter)) {
		length += sprintf(table->filter + length, "%lc", (wint_t)key);
	}
	table->filter[length] = '\0';
	table_view_arrange(table);
}

static void choose_sort(struct screen *screen, struct table_view *table, int key)
{
	int goal = move_by_key(key, screen->place, VIEW_MAX_COLUMNS);
	int step = goal < screen->place ? -1 : 1;

	if (goal < 0) {
		screen->mode = MODE_TABLE;
		if (key == '\n')
			table_view_sort_by(table, screen->place);
		else if (key >= CLICK_COLUMN)
			table_view_take_key(table, key);
		return;
	}
	for (int i = screen->place + step; i >= 0 && i < VIEW_MAX_COLUMNS; i += step)
		if (table_view_can_sort_by(table, i) && (goal - screen->place) * step > 0)
			screen->place = i;
}

static void scroll_help(struct screen *screen, int key)
{
	screen->place = move_by_key(key, screen->place, LINES > 3 ? LINES - 3 : 1);
	if (screen->place < 0)
		screen->mode = MODE_TABLE;
}

/* The key of a tab that does not show tells why it does not. */
static void choose_tab(struct screen *screen, int tab)
{
	const struct tabs tabs = screen_tabs(screen);

	if (tabs_shows(&tabs, tab))
		*tabs.chosen = tab;
	else
		status_line_set(&screen->message, STYLE_PLAIN, "%s",
				tabs.tables[tab].view->when_empty);
}

static void regroup(struct screen *screen, int tab)
{
	if (screen->tables[tab].row_count || screen->is_grouped[tab])
		screen_regroup(screen, tab);
	else
		status_line_set(&screen->message, STYLE_PLAIN, "%s",
				screen->tables[tab].view->when_empty);
}

static void open_finding(struct screen *screen, int index)
{
	struct table_view *table = &screen->tables[TAB_FINDINGS];

	/* They are in the header's order only with no filter and no other sort. */
	table_view_finish(table);
	*table = (struct table_view){&findings_view};
	table_view_load(table, &screen->figures);
	table_view_select(table, index);
	screen->tab = TAB_FINDINGS;
	screen_open_row(screen);
}

static void go_back(struct screen *screen, struct table_view *table)
{
	if (*table->filter || !(screen->depth || screen->worker.chosen)) {
		table_view_reset(table);
	} else if (screen->depth) {
		screen_close_panes(screen, screen->depth - 1);
	} else {
		screen_focus(screen, NULL);
		screen->tab = TAB_WORKERS;
	}
}

static enum screen_request take_table_key(struct screen *screen, struct table_view *table, int key)
{
	const struct tabs tabs = screen_tabs(screen);
	struct pane *details = screen->depth && pane_shows_details(screen_pane(screen))
				       ? screen_pane(screen)
				       : NULL;

	switch (key) {
	case 'q':
	case 'Q':
		return REQUEST_QUIT;
	case 's':
	case SPECIAL(KEY_F(2)):
		return REQUEST_SNAPSHOT;
	case '?':
	case 'h':
	case SPECIAL(KEY_F(1)):
		screen->mode = MODE_HELP;
		screen->place = 0;
		break;
	case 'p':
	case ' ':
	case 'Z':
	case SPECIAL(KEY_F(3)):
		screen->paused = !screen->paused && screen->whole.live;
		break;
	case '/':
	case '\\':
	case SPECIAL(KEY_F(4)):
		screen->mode = details ? MODE_TABLE : MODE_FILTER;
		break;
	case 'o':
	case SPECIAL(KEY_F(6)):
		screen->mode = table->row_count ? MODE_SORT : MODE_TABLE;
		screen->place = table->sort_column;
		break;
	case '\t':
	case SPECIAL(KEY_RIGHT):
		tabs_step(&tabs, 1);
		break;
	case SPECIAL(KEY_BTAB):
	case SPECIAL(KEY_LEFT):
		tabs_step(&tabs, -1);
		break;
	case '\n':
		if (details)
			go_back(screen, table);
		else
			screen_open_row(screen);
		break;
	case 'c':
		regroup(screen, TAB_SPANS);
		break;
	case 't':
		regroup(screen, TAB_THREADS);
		break;
	case 'a':
		screen_focus(screen, NULL);
		break;
	case CLICK_FINDING ... CLICK_COLUMN - 1:
		open_finding(screen, key - CLICK_FINDING);
		break;
	case ESCAPE:
	case BACKSPACE:
		go_back(screen, table);
		break;
	default:
		if (tabs_find_key(&tabs, key) >= 0)
			choose_tab(screen, tabs_find_key(&tabs, key));
		else if (!details)
			table_view_take_key(table, key);
		else if (move_by_key(key, 0, 0) >= 0)
			details->first_detail_line =
				move_by_key(key, details->first_detail_line, LINES / 2);
	}
	return REQUEST_NONE;
}

enum screen_request screen_take_key(struct screen *screen, int key)
{
	struct table_view *table = screen_table_view(screen);

	if (key == SPECIAL(KEY_RESIZE) || key == CONTROL('L'))
		return REQUEST_NONE;
	if (key == SPECIAL(KEY_F(10)))
		return REQUEST_QUIT;

	*screen->message.text = '\0';
	screen->is_touched = true;
	switch (screen->mode) {
	case MODE_TABLE:
		return take_table_key(screen, table, key);
	case MODE_FILTER:
		edit_filter(screen, table, key);
		break;
	case MODE_SORT:
		choose_sort(screen, table, key);
		break;
	case MODE_HELP:
		scroll_help(screen, key);
		break;
	}
	return REQUEST_NONE;
}
