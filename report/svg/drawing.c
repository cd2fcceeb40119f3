/* Coordinates are whole pixels: edges stay sharp, and no number depends on the locale. */
#include "report/svg/drawing.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"

/* A cell takes the last shade whose floor it reaches. Small shares get finer steps. */
static const struct shade {
	int floor_percent, ink_percent;
} shades[] = {
	{0, 19},  {1, 27},  {3, 35},  {10, 44}, {20, 53},
	{30, 62}, {45, 71}, {60, 80}, {75, 90}, {90, 100},
};

/* Values show as lightness, and rows have names, so nothing depends on telling these hues apart. */
static const uint32_t inks[] = {
	[CHART_GC] = 0xb83400,     [CHART_HEAP] = 0x8f6200, [CHART_SPAN] = 0x00684a,
	[CHART_THREAD] = 0x004f9e, [CHART_CAP] = 0x6f3385,
};
#define LEGEND_INK 0x303840
#define MARK_NAMES 8 /* in one tooltip */

static const char style_sheet[] =
	"<style>\n"
	".evtap{font:12px 'DejaVu Sans Mono',Menlo,Consolas,monospace;fill:#1c2228}\n"
	".evtap .title,.evtap .heading{font:bold 13px system-ui,sans-serif}\n"
	".evtap .title{font-size:18px}\n"
	".evtap .faint{fill:#59636e}\n"
	".evtap .figure{text-anchor:end}\n"
	".evtap .tick,.evtap .legend{text-anchor:middle}\n"
	".evtap path{fill:none;shape-rendering:crispEdges}\n"
	".evtap .level{fill:#b5dbe0;stroke:#00626e}\n"
	".evtap .mark,.evtap .sample{fill:#8f6200;stroke:#fff;shape-rendering:auto}\n"
	".evtap .back{fill:#f6f7f9;fill-opacity:0}\n"
	".evtap .row:nth-of-type(odd) .back{fill-opacity:1}\n"
	".evtap .row:hover .back{fill:#fff3c4;fill-opacity:1}\n"
	".evtap .blamed{fill:#d1004f;font-weight:bold}\n"
	".evtap .offender{fill:none;stroke:#ff1f75;stroke-width:3}\n"
	".evtap .highlight{fill:#ff1f75;fill-opacity:.08;stroke:#d1004f;stroke-dasharray:4 3;"
	"pointer-events:none}\n"
	"</style>\n"
	"<pattern id=\"hatch\" width=\"6\" height=\"6\" patternUnits=\"userSpaceOnUse\" "
	"patternTransform=\"rotate(45)\"><rect width=\"1.5\" height=\"6\" fill=\"#000\" "
	"opacity=\".55\"/></pattern>\n";

static int x_after(const struct drawing *drawing, double elapsed_ns)
{
	double share = MIN(MAX(elapsed_ns / drawing->length_ns, 0), 1);

	return drawing->left + (int)lround(share * (drawing->right - drawing->left));
}

static int x_of_cell(const struct drawing *drawing, size_t cell)
{
	return x_after(drawing,
		       (double)(cell * drawing->cell_buckets) * (double)drawing->chart->bucket_ns);
}

void drawing_write_fitted(FILE *out, const char *text, size_t columns)
{
	char fitted[TEXT_BYTES];

	text_fit(fitted, sizeof(fitted), text, columns);
	text_write(out, fitted, TEXT_XML);
}

static void draw_text(FILE *out, const char *class, int x, int y, const char *text, size_t columns)
{
	if (!text || !*text)
		return;
	fprintf(out, "<text class=\"%s\" x=\"%d\" y=\"%d\">", class, x, y);
	drawing_write_fitted(out, text, columns);
	fputs("</text>", out);
}

static void draw_box(FILE *out, int x, int y, int width, int height, const char *attributes)
{
	fprintf(out, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" %s/>", x, y, width, height,
		attributes);
}

static void draw_header(const struct drawing *drawing)
{
	FILE *out = drawing->out;
	int y = TITLE_HEIGHT;

	draw_text(out, "title", MARGIN, 28, drawing->chart->title, 100);
	draw_text(out, "faint", MARGIN, 48, drawing->chart->subtitle, LINE_COLUMNS);
	for (size_t i = 0; i < drawing->row_count; i++) {
		if (drawing->rows[i].kind != CHART_WARNING)
			continue;
		fputs("\n<g><title>", out);
		text_write(out, drawing->rows[i].name, TEXT_XML);
		fputs("</title>", out);
		draw_box(out, MARGIN, y, drawing->width - 2 * MARGIN, WARNING_HEIGHT - 2,
			 drawing->rows[i].highlighted ? "fill=\"#ffd9e6\"" : "fill=\"#ffe08a\"");
		draw_text(out, "warning", MARGIN + 8, y + 14, drawing->rows[i].name, LINE_COLUMNS);
		fputs("</g>", out);
		y += WARNING_HEIGHT;
	}
}

static void draw_axis(const struct drawing *drawing)
{
	const struct axis *axis = &drawing->axis;
	uint64_t length_ns = axis->end_ns - axis->start_ns;
	uint64_t ticks =
		length_ns < axis->first_ns ? 0 : (length_ns - axis->first_ns) / axis->step_ns + 1;
	FILE *out = drawing->out;
	int y = drawing->top;

	draw_text(out, "faint", MARGIN, y - 10,
		  axis->unix_ns_at_zero == UINT64_MAX ? "since start" : "UTC", LINE_COLUMNS);
	for (uint64_t i = 0; i < ticks; i++) {
		uint64_t elapsed_ns = axis->first_ns + i * axis->step_ns;
		int x = x_after(drawing, (double)elapsed_ns);

		fprintf(out, "\n<path d=\"M%d %dv5\" stroke=\"#59636e\"/>", x, y - 5);
		if (i % axis->label_every)
			continue;
		fprintf(out,
			"<path d=\"M%d %dV%d\" stroke=\"#000\" opacity=\".1\" "
			"pointer-events=\"none\"/>",
			x, y, drawing->bottom);
		draw_text(out, "tick", x, y - 10,
			  axis_label(axis, axis->start_ns + elapsed_ns).text, LINE_COLUMNS);
	}
	fprintf(out, "\n<path d=\"M%d %dH%d\" stroke=\"#59636e\"/>\n", drawing->left, y,
		drawing->right);
}

static uint32_t colour_of(uint32_t ink, size_t shade)
{
	uint32_t colour = 0;

	for (int shift = 0; shift < 24; shift += 8)
		colour |= (255 - (255 - (ink >> shift & 255)) * shades[shade].ink_percent / 100)
			  << shift;
	return colour;
}

/* -1 for an empty cell. */
static int shade_of(const struct drawing *drawing, const float *values, size_t cell)
{
	size_t first = cell * drawing->cell_buckets;
	size_t count = MIN(drawing->cell_buckets, drawing->chart->bucket_count - first);
	int shade = -1;
	double sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += values[first + i];
	while (sum > 0 && shade + 1 < (int)ARRAY_SIZE(shades) &&
	       sum * 100 >= shades[shade + 1].floor_percent * (double)count)
		shade++;
	return shade;
}

/*
 * Opens a path with one stroke for each run of cells in these shades, `height` thick below `y`.
 * Returns false, having written nothing, if there are none.
 */
static bool open_runs(const struct drawing *drawing, const float *values, int lightest, int darkest,
		      int y, int height)
{
	int pen = -1;

	for (size_t cell = 0; cell < drawing->cell_count; cell++) {
		size_t first = cell;

		for (; cell < drawing->cell_count; cell++) {
			int shade = shade_of(drawing, values, cell);

			if (shade < lightest || shade > darkest)
				break;
		}
		if (cell == first)
			continue;

		int from = x_of_cell(drawing, first), to = MAX(x_of_cell(drawing, cell), from + 1);

		if (pen < 0)
			fprintf(drawing->out, "<path stroke-width=\"%d\" d=\"M%d %d%s", height,
				from, y + height / 2, height % 2 ? ".5" : "");
		else
			fprintf(drawing->out, "m%d 0", from - pen);
		fprintf(drawing->out, "h%d", to - from);
		pen = to;
	}
	return pen >= 0;
}

static void draw_cells(const struct drawing *drawing, const struct chart_row *row, int y,
		       int height)
{
	FILE *out = drawing->out;

	for (int shade = 0; shade < (int)ARRAY_SIZE(shades); shade++) {
		if (!open_runs(drawing, row->values, shade, shade, y, height))
			continue;
		fprintf(out, "\" stroke=\"#%06x\"><title>", colour_of(inks[row->kind], shade));
		drawing_write_fitted(out, row->name, MOST_NAME_COLUMNS);
		fprintf(out, ": %d-%d%% of ", shades[shade].floor_percent,
			shade + 1 < (int)ARRAY_SIZE(shades) ? shades[shade + 1].floor_percent
							    : 100);
		text_write(out, row->whole ? row->whole : "the time", TEXT_XML);
		fputs("</title></path>", out);
	}
}

/* Steps, each as high as the highest value in its cell. */
static void draw_levels(const struct drawing *drawing, const struct chart_row *row, int y,
			int height)
{
	int zero = y + height - (int)lroundf(row->baseline * (float)height), pen = -1;

	fputs("<path class=\"level\" d=\"M0 0", drawing->out);
	for (size_t cell = 0; cell <= drawing->cell_count; cell++) {
		size_t end = MIN((cell + 1) * drawing->cell_buckets, drawing->chart->bucket_count);
		float level = NAN;

		for (size_t i = cell * drawing->cell_buckets; i < end; i++)
			level = fmaxf(level, row->values[i]);

		int top = isnan(level) ? -1 : y + height - (int)lroundf(level * (float)height);

		if (top == pen)
			continue;
		if (pen < 0)
			fprintf(drawing->out, "M%d %dV%d", x_of_cell(drawing, cell), zero, top);
		else
			fprintf(drawing->out, "H%dV%d", x_of_cell(drawing, cell),
				top < 0 ? zero : top);
		pen = top;
	}
	fputs("\"/>", drawing->out);
}

static uint64_t count_marks(const struct drawing *drawing, const struct chart_row *row, size_t cell)
{
	size_t end = MIN((cell + 1) * drawing->cell_buckets, drawing->chart->bucket_count);
	double count = 0;

	for (size_t i = cell * drawing->cell_buckets; row->kind == CHART_MARK && i < end; i++)
		count += row->values[i];
	return count >= 1 ? (uint64_t)fmin(count, 1e18) : 0;
}

static void open_pointer(FILE *out, const char *class, int x, int y)
{
	fprintf(out, "<path class=\"%s\" d=\"M%d %dl5 10h-10z\">", class, x, y);
}

/* One pointer for the marks of a cell, whose tooltip names them. */
static void draw_marks(const struct drawing *drawing, size_t cell)
{
	FILE *out = drawing->out;
	size_t names = 0;

	for (size_t i = 0; i < drawing->row_count; i++) {
		uint64_t count = count_marks(drawing, &drawing->rows[i], cell);

		if (!count || ++names > MARK_NAMES)
			continue;
		if (names == 1)
			open_pointer(out, "mark",
				     (x_of_cell(drawing, cell) + x_of_cell(drawing, cell + 1)) / 2,
				     drawing->top + 1);
		fputs(names == 1 ? "<title>" : "\n", out);
		drawing_write_fitted(out, drawing->rows[i].name, 100);
		if (count > 1)
			fprintf(out, " (%s times)", units_exact(count).text);
	}
	if (names > MARK_NAMES)
		fprintf(out, "\nand %zu more", names - MARK_NAMES);
	if (names)
		fputs("</title></path>\n", out);
}

static void draw_tooltip(FILE *out, const struct chart_row *row)
{
	char lines[TEXT_BYTES], *rest = lines;

	fputs("<title>", out);
	text_write(out, row->name, TEXT_XML);
	snprintf(lines, sizeof(lines), "%s", row->tooltip ? row->tooltip : "");
	while (rest && *rest) {
		putc('\n', out);
		text_write(out, strsep(&rest, "\n"), TEXT_XML);
	}
	fputs("</title>", out);
}

static void draw_figures(const struct drawing *drawing, const struct chart_row *row, int y)
{
	for (int i = 0; i < CHART_FIGURES; i++)
		draw_text(drawing->out, row->kind == CHART_HEADING ? "figure faint" : "figure",
			  drawing->right + (i + 1) * FIGURE_WIDTH + 4, y, row->figures[i].text, 7);
}

static void draw_highlight(const struct drawing *drawing, int y, int height, const char *attributes)
{
	const struct chart *chart = drawing->chart;
	int from = x_after(drawing, (double)chart->highlight_from_ns - (double)chart->start_ns);
	int to = x_after(drawing, (double)chart->highlight_to_ns - (double)chart->start_ns);

	draw_box(drawing->out, from, y, MAX(to - from, 2), height, attributes);
}

static void draw_row(const struct drawing *drawing, const struct chart_row *row, int y)
{
	FILE *out = drawing->out;
	int height = drawing->row_height, gap = height >= 8;
	double start_ns = (double)drawing->chart->start_ns;

	fputs("<g class=\"row\"", out);
	if (height < 12)
		fprintf(out, " font-size=\"%d\"", height);
	putc('>', out);
	draw_tooltip(out, row);
	draw_box(out, MARGIN - 4, y, drawing->width - 2 * MARGIN + 8, height, "class=\"back\"");
	if (row->born_ns != row->finished_ns) {
		int from = x_after(drawing, (double)row->born_ns - start_ns);
		int to = x_after(drawing, (double)row->finished_ns - start_ns);

		draw_box(out, from, y + height / 2 - 1, MAX(to - from, 1), 2,
			 "class=\"life\" fill=\"#aab2bb\"");
	}
	if (row->values && row->kind == CHART_COUNTER)
		draw_levels(drawing, row, y + 2 * gap, height - 4 * gap);
	else if (row->values)
		draw_cells(drawing, row, y + gap, height - 2 * gap);
	if (row->highlighted)
		draw_highlight(drawing, y + 1, height - 2, "class=\"offender\"");
	y += height / 2 + MIN(height, 12) / 3;
	draw_text(out, row->highlighted ? "name blamed" : "name", MARGIN, y, row->name,
		  drawing->name_columns);
	draw_figures(drawing, row, y);
	fputs("</g>\n", out);
}

static void draw_rows(const struct drawing *drawing)
{
	int y = drawing->top;

	for (size_t i = 0; i < drawing->row_count; i++) {
		const struct chart_row *row = &drawing->rows[i];

		if (row->kind == CHART_HEADING) {
			y += HEADING_HEIGHT;
			draw_text(drawing->out, "heading", MARGIN, y - 6, row->name, 100);
			draw_figures(drawing, row, y - 6);
		} else if (row->kind != CHART_WARNING && row->kind != CHART_MARK) {
			draw_row(drawing, row, y);
			y += drawing->row_height;
		}
	}
}

static void draw_borders(const struct drawing *drawing)
{
	double width = drawing->chart->style.border_width;

	if (width == 0 && x_of_cell(drawing, 1) - drawing->left >= 8)
		width = 1;
	if (width <= 0)
		return;
	fprintf(drawing->out,
		"<path stroke=\"#fff\" opacity=\".6\" pointer-events=\"none\" "
		"stroke-width=\"%lde-2\" d=\"M0 0",
		lround(width * 100));
	for (size_t cell = 1; cell < drawing->cell_count; cell++)
		fprintf(drawing->out, "M%d %dV%d", x_of_cell(drawing, cell), drawing->top + 1,
			drawing->bottom);
	fputs("\"/>\n", drawing->out);
}

static void draw_losses(const struct drawing *drawing)
{
	const float *lost = drawing->chart->lost;
	int darkest = ARRAY_SIZE(shades), top = drawing->top;

	if (!drawing->has_losses)
		return;
	if (open_runs(drawing, lost, 0, darkest, top, drawing->bottom - top))
		fputs("\" stroke=\"url(#hatch)\" pointer-events=\"none\"/>", drawing->out);
	if (open_runs(drawing, lost, 0, darkest, top, 6))
		fputs("\" class=\"lost\" stroke=\"#000\"><title>Events were lost "
		      "here</title></path>\n",
		      drawing->out);
}

static void draw_legend(const struct drawing *drawing)
{
	enum {
		SWATCH_WIDTH = 30,
		SWATCH_HEIGHT = 12
	};
	uint64_t cell_ns = drawing->chart->bucket_ns * drawing->cell_buckets;
	int x = MARGIN, y = drawing->bottom + 20;
	FILE *out = drawing->out;
	char text[64];

	draw_text(out, "faint", MARGIN, y + 44, drawing->chart->footnote, LINE_COLUMNS);
	if (!drawing->cell_count)
		return;

	int columns =
		snprintf(text, sizeof(text), "share of each %s", units_duration(cell_ns).text);

	x += (int)(COLUMN_WIDTH * (columns + 2));
	draw_text(out, "faint", MARGIN, y + 10, text, LINE_COLUMNS);
	for (size_t shade = 0; shade < ARRAY_SIZE(shades); shade++, x += SWATCH_WIDTH) {
		snprintf(text, sizeof(text), "fill=\"#%06x\"", colour_of(LEGEND_INK, shade));
		draw_box(out, x, y, SWATCH_WIDTH, SWATCH_HEIGHT, text);
		snprintf(text, sizeof(text), "%s%d", shade ? "" : ">", shades[shade].floor_percent);
		draw_text(out, "legend faint", x, y + 26, text, LINE_COLUMNS);
	}
	draw_text(out, "legend faint", x + 4, y + 26, "100%", LINE_COLUMNS);
	x += 50;
	if (drawing->has_lifetimes) {
		draw_box(out, x, y + 5, SWATCH_WIDTH, 2, "fill=\"#aab2bb\"");
		draw_text(out, "faint", x + SWATCH_WIDTH + 8, y + 10, "thread alive", LINE_COLUMNS);
		x += 160;
	}
	if (drawing->has_marks) {
		open_pointer(out, "sample", x + 5, y + 1);
		fputs("</path>", out);
		draw_text(out, "faint", x + 18, y + 10, "mark", LINE_COLUMNS);
		x += 80;
	}
	if (drawing->has_losses) {
		draw_box(out, x, y, SWATCH_WIDTH, SWATCH_HEIGHT, "fill=\"url(#hatch)\"");
		draw_text(out, "faint", x + SWATCH_WIDTH + 8, y + 10, "events lost", LINE_COLUMNS);
	}
}

void drawing_write(const struct drawing *drawing)
{
	const struct chart *chart = drawing->chart;
	FILE *out = drawing->out;

	fprintf(out,
		"<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"evtap\" width=\"%d\" "
		"height=\"%d\" "
		"viewBox=\"0 0 %d %d\"%s>\n<title>",
		drawing->width, drawing->height, drawing->width, drawing->height,
		chart->style.cell_width > 0 ? "" : " style=\"max-width:100%;height:auto\"");
	text_write(out, chart->title ? chart->title : "", TEXT_XML);
	fprintf(out, "</title>\n%s", style_sheet);
	draw_box(out, 0, 0, drawing->width, drawing->height, "fill=\"#fff\"");
	draw_header(drawing);
	draw_rows(drawing);
	draw_borders(drawing);
	draw_axis(drawing);
	draw_losses(drawing);
	for (size_t cell = 0; drawing->has_marks && cell < drawing->cell_count; cell++)
		draw_marks(drawing, cell);
	if (chart->has_highlight)
		draw_highlight(drawing, drawing->top, drawing->bottom - drawing->top,
			       "class=\"highlight\"");
	draw_legend(drawing);
	if (chart->annex.height)
		chart->annex.draw(out, chart->annex.context, drawing->bottom + LEGEND_HEIGHT);
	fputs("\n</svg>\n", out);
}
