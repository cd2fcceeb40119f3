/* What each key does in each of the screen's modes. help.c tells the user. */
#include <curses.h>
#include <limits.h>
#include <string.h>
#include <wctype.h>

#include "cli/top/screen.h"

static void edit_filter(struct screen *screen, struct sheet *sheet, int key)
{
	size_t length = strlen(sheet->filter);

	if (key == '\n' || key == ESCAPE)
		screen->mode = MODE_TABLE;
	if (key == ESCAPE || key == CONTROL('U')) {
		length = 0;
	} else if (key == BACKSPACE) {
		while (length && (sheet->filter[--length] & 0xc0) == 0x80)
			continue;
	} else if (key >= SPECIAL(0)) {
		sheet_take_key(sheet, key);
	} else if (iswprint(key) && length + MB_LEN_MAX < sizeof(sheet->filter)) {
		length += sprintf(sheet->filter + length, "%lc", (wint_t)key);
	}
	sheet->filter[length] = '\0';
	sheet_arrange(sheet);
}

static void choose_sort(struct screen *screen, struct sheet *sheet, int key)
{
	int goal = move_by_key(key, screen->place, VIEW_MAX_COLUMNS);
	int step = goal < screen->place ? -1 : 1;

	if (goal < 0) {
		screen->mode = MODE_TABLE;
		if (key == '\n')
			sheet_sort_by(sheet, screen->place);
		else if (key >= CLICK_COLUMN)
			sheet_take_key(sheet, key);
		return;
	}
	for (int i = screen->place + step; i >= 0 && i < VIEW_MAX_COLUMNS; i += step)
		if (sheet_can_sort_by(sheet, i) && (goal - screen->place) * step > 0)
			screen->place = i;
}

static void scroll_help(struct screen *screen, int key)
{
	screen->place = move_by_key(key, screen->place, LINES > 3 ? LINES - 3 : 1);
	if (screen->place < 0)
		screen->mode = MODE_TABLE;
}

static enum screen_request take_table_key(struct screen *screen, struct sheet *sheet, int key)
{
	bool in_pane = pane_is_open(&screen->pane);
	int *tab = in_pane ? &screen->pane.tab : &screen->tab;
	int tab_count = in_pane ? screen->pane.tab_count : screen->tab_count;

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
		screen->place = sheet->sort_column;
		break;
	case '\t':
	case SPECIAL(KEY_RIGHT):
		*tab = (*tab + 1) % tab_count;
		break;
	case SPECIAL(KEY_BTAB):
	case SPECIAL(KEY_LEFT):
		*tab = (*tab + tab_count - 1) % tab_count;
		break;
	case '0' ... '9': /* 0 is the tenth */
		if ((key - '0' + 9) % 10 < tab_count)
			*tab = (key - '0' + 9) % 10;
		break;
	case '\n':
		if (in_pane)
			pane_shut(&screen->pane);
		else if (pane_can_open(sheet))
			pane_open(&screen->pane, sheet);
		else if (screen->tab == WORKERS_TAB && sheet_length(sheet))
			screen_focus(screen, sheet_row(sheet, sheet->selected));
		break;
	case 'c':
		screen_regroup(screen);
		break;
	case 'a':
		screen_focus(screen, NULL);
		break;
	case CLICK_TAB ... CLICK_TAB + VIEW_COUNT - 1:
		*tab = (key - CLICK_TAB) % tab_count;
		break;
	case ESCAPE:
		if (in_pane && !*sheet->filter)
			pane_shut(&screen->pane);
		else
			sheet_reset(sheet);
		break;
	default:
		sheet_take_key(sheet, key);
	}
	return REQUEST_NONE;
}

enum screen_request screen_take_key(struct screen *screen, int key)
{
	struct sheet *sheet = screen_sheet(screen);

	if (key == SPECIAL(KEY_RESIZE) || key == CONTROL('L'))
		return REQUEST_NONE;
	if (key == SPECIAL(KEY_F(10)))
		return REQUEST_QUIT;

	*screen->message.text = '\0';
	switch (screen->mode) {
	case MODE_TABLE:
		return take_table_key(screen, sheet, key);
	case MODE_FILTER:
		edit_filter(screen, sheet, key);
		break;
	case MODE_SORT:
		choose_sort(screen, sheet, key);
		break;
	case MODE_HELP:
		scroll_help(screen, key);
		break;
	}
	return REQUEST_NONE;
}
