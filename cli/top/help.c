#include "cli/top/screen.h"

#define TERM_WIDTH 18

struct help_term {
	const char *term, *meaning;
};

static const struct help_term keys[] = {
	{"Tab Left Right", "change the view; or press the key in a tab's title"},
	{"Up Down PgUp PgDn", "select a row and follow it; also Home, End, j and k"},
	{"Enter", "go into the selected row"},
	{"Esc", "clear the filter; or go back; or let go of the row"},
	{"c", "add the spans up by category, or list them again"},
	{"t", "group the threads that are alive, or list each thread again"},
	{"F6 o  < >  I", "sort: from a list; by the next column; the other way"},
	{"F4 /", "show only rows that match a text or a regular expression"},
	{"F3 p Space", "pause the view; tracing goes on"},
	{"F2 s", "write a snapshot: an SVG picture and totals"},
	{"F10 q", "quit; the program goes on"},
	{"Mouse", "click a tab, a title, a row, a finding or a key"},
};

/* Only a GHC program has these. */
static const struct help_term meters[] = {
	{"Cap", "how much each capability runs Haskell threads"},
	{"GC", "how much of the time any of them is stopped for GC"},
	{"Heap", "live data at the last major GC, and the heap's size"},
};

/* Lines outside the area are counted and not drawn. */
struct help_page {
	struct line_range area;
	int y;
};

static struct pen next_line(struct help_page *page)
{
	int y = page->y++;

	return pen_on_line(y >= page->area.top && y < page->area.bottom ? y : -1);
}

static void put_heading(struct help_page *page, const char *title)
{
	struct pen pen = next_line(page);

	pen_put(&pen, STYLE_HEADING, " %s", title);
	pen_fill(&pen, STYLE_HEADING);
}

static void put_entry(struct help_page *page, struct help_term entry)
{
	struct pen pen = next_line(page);

	pen_put(&pen, STYLE_LABEL, " %-*s  ", TERM_WIDTH, entry.term);
	pen_put(&pen, STYLE_PLAIN, "%s", entry.meaning);
}

static void put_notices(struct help_page *page, const struct snapshot *snapshot)
{
	const struct notice_row *notices = snapshot_rows(snapshot, SNAPSHOT_NOTICES);

	for (size_t i = 0; i < snapshot_count(snapshot, SNAPSHOT_NOTICES); i++) {
		if (i == 0)
			put_heading(page, "Notices, which 'evtap totals' prints in full");

		struct pen pen = next_line(page);
		pen_put(&pen, STYLE_WARNING, " %s", snapshot_text(snapshot, notices[i].text));
	}
}

int help_paint(const struct table_view *table, struct line_range area, int first_line)
{
	struct help_page page = {area, area.top - first_line};

	put_heading(&page, "Keys");
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		put_entry(&page, keys[i]);

	if (table->row_count)
		put_heading(&page, table->view->title);
	for (int i = 0; table->columns[i].title; i++) {
		if (table->layout[i].filled)
			put_entry(&page, (struct help_term){table->columns[i].title,
							    table->columns[i].help});
	}

	put_heading(&page, table->figures.live
				   ? "Meters and rates are of now; the rest is from the start"
				   : "Meters and rates are of the whole log");
	for (size_t i = 0;
	     i < ARRAY_SIZE(meters) && snapshot_count(table->figures.snapshot, SNAPSHOT_CAPS); i++)
		put_entry(&page, meters[i]);
	put_entry(&page, (struct help_term){"!", "in a strip: events were lost at that time"});

	put_notices(&page, table->figures.snapshot);
	return page.y - (area.top - first_line);
}
