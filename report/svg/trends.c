/* A row of small charts for the trends, and one for the heap's bands. */
#include <math.h>

#include "base/text.h"
#include "report/svg/drawing.h"
#include "report/text/trends.h"

enum {
	CARDS = 5,
	CARD_WIDTH = (SCREEN_WIDTH - 2 * MARGIN) / CARDS,
	CARD_COLUMNS = 36,
	PLOT_WIDTH = 100,
	PLOT_HEIGHT = 28,
	SHELF_HEIGHT = 78,
};

#define RISING_INK "#b83400"

static void draw_words(FILE *out, const char *attributes, int x, int y, const char *text)
{
	fprintf(out, "<text %s x=\"%d\" y=\"%d\">", attributes, x, y);
	drawing_write_fitted(out, text, CARD_COLUMNS);
	fputs("</text>", out);
}

static void draw_card(FILE *out, const struct snapshot *snapshot, const struct trend_row *row,
		      int x, int y)
{
	bool rises = row->verdict == TREND_RISING;
	struct phrase name = trend_name(snapshot, row);
	struct phrase verdict = !trend_has_slope(row) ? phrase("%s", trend_verdict(row))
						      : phrase("%s, %s/h", trend_verdict(row),
							       trend_slope(row).text);
	int floor = y + 18 + PLOT_HEIGHT;

	fputs("<g><title>", out);
	text_write(out, name.text, TEXT_XML);
	fputs("</title>", out);
	draw_words(out, "", x, y + 12, name.text);
	fprintf(out, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"#f1f3f5\"/>", x,
		floor - PLOT_HEIGHT, PLOT_WIDTH, PLOT_HEIGHT + 3);
	fprintf(out, "<polyline fill=\"none\" stroke-width=\"1.5\" stroke=\"%s\" points=\"",
		rises ? RISING_INK : "#004f9e");
	for (int i = 0; i < TREND_SKETCH; i++)
		fprintf(out, "%d,%lde-1 ", x + 3 + 2 * i,
			lround(10 * (floor - trend_level(row, i) * (PLOT_HEIGHT - 3))));
	fputs("\"/>", out);
	x += PLOT_WIDTH + 8;
	draw_words(out, "class=\"faint\"", x, y + 30,
		   phrase("%s to %s", trend_value(row, row->first).text,
			  trend_value(row, row->latest).text)
			   .text);
	draw_words(out, rises ? "fill=\"" RISING_INK "\" font-weight=\"bold\"" : "class=\"faint\"",
		   x, y + 46, verdict.text);
	fputs("</g>\n", out);
}

/* Returns where the next one goes. */
static int draw_shelf(FILE *out, const struct snapshot *snapshot, enum snapshot_table table,
		      const char *title, int y)
{
	const struct trend_row *rows = snapshot_rows(snapshot, table);
	size_t count = min_u64(snapshot_count(snapshot, table), CARDS);
	uint64_t length_ns = 0;

	if (!count)
		return y;
	for (size_t i = 0; i < count; i++) {
		draw_card(out, snapshot, &rows[i], MARGIN + (int)i * CARD_WIDTH, y + 20);
		length_ns = max_u64(length_ns, rows[i].end_ns - rows[i].start_ns);
	}
	draw_words(out, "class=\"heading\"", MARGIN, y + 14,
		   phrase("%s over %s", title, units_duration(length_ns).text).text);
	return y + SHELF_HEIGHT;
}

static void draw(FILE *out, const void *snapshot, int top)
{
	draw_shelf(out, snapshot, SNAPSHOT_BANDS, "Heap bands by growth",
		   draw_shelf(out, snapshot, SNAPSHOT_TRENDS, "Trends", top));
}

struct chart_annex trends_annex(const struct snapshot *snapshot)
{
	int shelves = !!snapshot_count(snapshot, SNAPSHOT_TRENDS) +
		      !!snapshot_count(snapshot, SNAPSHOT_BANDS);

	return (struct chart_annex){shelves * SHELF_HEIGHT, draw, snapshot};
}
