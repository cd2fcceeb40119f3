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

static int neighbour_tab(const struct screen *screen, int tab, int step)
{
	do
		tab = (tab + VIEW_COUNT + step) % VIEW_COUNT;
	while (!screen_has_tab(screen, tab));
	return tab;
}

static void choose_tab(const struct screen *screen, int *tab, int wanted)
{
	if (screen_has_tab(screen, wanted))
		*tab = wanted;
}

static enum screen_request take_table_key(struct screen *screen, struct table_view *table, int key)
{
	bool in_pane = pane_is_open(&screen->pane);
	int *tab = in_pane ? &screen->pane.tab : &screen->tab;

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
		screen->mode = MODE_FILTER;
		break;
	case 'o':
	case SPECIAL(KEY_F(6)):
		screen->mode = MODE_SORT;
		screen->place = table->sort_column;
		break;
	case '\t':
	case SPECIAL(KEY_RIGHT):
		*tab = neighbour_tab(screen, *tab, 1);
		break;
	case SPECIAL(KEY_BTAB):
	case SPECIAL(KEY_LEFT):
		*tab = neighbour_tab(screen, *tab, -1);
		break;
	case '0' ... '9':
	case 'f':
		choose_tab(screen, tab, (int)strcspn(TAB_KEYS, (char[]){(char)key, 0}));
		break;
	case '\n':
		if (in_pane)
			pane_close(&screen->pane);
		else if (pane_can_open(table))
			pane_open(&screen->pane, table);
		else if (screen->tab == WORKERS_TAB && table_view_length(table))
			screen_focus(screen, table_view_row(table, table->selected));
		break;
	case 'c':
		screen_regroup(screen, SPANS_TAB);
		break;
	case 't':
		screen_regroup(screen, THREADS_TAB);
		break;
	case 'a':
		screen_focus(screen, NULL);
		break;
	case CLICK_TAB ... CLICK_TAB + VIEW_COUNT - 1:
		choose_tab(screen, tab, key - CLICK_TAB);
		break;
	case ESCAPE:
		if (in_pane && !*table->filter)
			pane_close(&screen->pane);
		else
			table_view_reset(table);
		break;
	default:
		table_view_take_key(table, key);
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
