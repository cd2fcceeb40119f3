#include "cli/top/tabs.h"

#include <limits.h>
#include <string.h>

/* The titles get shorter until they fit. */
enum title_style {
	TITLES_FULL,
	TITLES_SHORT,
	TITLES_TIGHT, /* from here on, no space follows the key */
	TITLES_THREE_LETTERS,
	TITLES_NONE,
};

bool tabs_shows(const struct tabs *tabs, int tab)
{
	return tab < tabs->count && (tab == *tabs->chosen || tabs->tables[tab].row_count ||
				     (tabs->last_stays && tab == tabs->count - 1));
}

static int key_of(const struct tabs *tabs, int tab)
{
	int key = '1';

	if (tabs->keys)
		return tabs->keys[tab];
	for (int i = 0; i < tab; i++)
		key += tabs_shows(tabs, i);
	return tabs_shows(tabs, tab) ? key : NO_KEY;
}

int tabs_find_key(const struct tabs *tabs, int key)
{
	for (int i = 0; i < tabs->count; i++) {
		if (key_of(tabs, i) == key || key == CLICK_TAB + i)
			return i;
	}
	return -1;
}

void tabs_step(const struct tabs *tabs, int step)
{
	int tab = *tabs->chosen;

	do
		tab = (tab + tabs->count + step) % tabs->count;
	while (!tabs_shows(tabs, tab));
	*tabs->chosen = tab;
}

static struct units label_of(const struct tabs *tabs, int tab, enum title_style titles)
{
	const struct view *view = tabs->tables[tab].view;
	const char *title = titles && view->short_title ? view->short_title : view->title;
	const int key = key_of(tabs, tab);
	const int letters = titles <= TITLES_TIGHT || tab == *tabs->chosen ? INT_MAX
			    : titles == TITLES_THREE_LETTERS               ? 3
									   : 0;

	return units_format(" %c%s%.*s%s", key, titles < TITLES_TIGHT ? " " : "", letters, title,
			    titles ? "" : " ");
}

static int total_width(const struct tabs *tabs, enum title_style titles)
{
	size_t width = 0;

	for (int i = 0; i < tabs->count; i++)
		width += tabs_shows(tabs, i) ? strlen(label_of(tabs, i, titles).text) : 0;
	return (int)width;
}

void tabs_paint(const struct tabs *tabs, struct pen line)
{
	const struct table_view *table = &tabs->tables[*tabs->chosen];
	enum title_style titles = TITLES_FULL;

	while (titles < TITLES_NONE && total_width(tabs, titles) > pen_room(&line))
		titles++;
	for (int i = 0; i < tabs->count; i++) {
		if (!tabs_shows(tabs, i))
			continue;

		const struct units label = label_of(tabs, i, titles);
		struct pen pen = pen_take(&line, (int)strlen(label.text));

		pen_bind(&pen, CLICK_TAB + i);
		pen_put(&pen, i == *tabs->chosen ? STYLE_SORTED : STYLE_STRONG, "%.2s", label.text);
		pen_put(&pen, i == *tabs->chosen ? STYLE_SORTED : STYLE_LABEL, "%s",
			label.text + 2);
	}

	const struct units place =
		units_format("%d/%d ", table->selected + 1, table_view_length(table));

	if (table->page && table_view_length(table) > table->page &&
	    (int)strlen(place.text) < pen_room(&line))
		pen_align(&line, STYLE_FAINT, place.text, TEXT_RIGHT);
}
