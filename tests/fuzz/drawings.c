/* Everything that the commands do with a snapshot. */
#include <curses.h>

#include "cli/diff/compare.h"
#include "cli/top/screen.h"
#include "report/prometheus/metrics.h"
#include "report/report.h"
#include "report/text/groups.h"
#include "tests/fuzz/fuzz.h"

enum way {
	WAY_TEXT,
	WAY_JSON,
	WAY_SVG,
	WAY_GROUPS,
	WAY_METRICS,
	WAY_DIFF,
	WAY_TOP,
	WAYS,
};

static void draw_metrics(const struct snapshot *snapshot, const struct snapshot *before)
{
	struct target_counters counters;

	target_counters_init(&counters, "target", 8);
	REQUIRE(!target_counters_add(&counters, NULL, before) &&
		!target_counters_add(&counters, before, snapshot));
	target_counters_clear_gauges(&counters);
	target_counters_add_gauges(&counters, snapshot);
	report_metrics(stdout, &counters, 1, 1);
	target_counters_finish(&counters);
}

static void draw_diff(const struct snapshot *snapshot, const struct snapshot *before)
{
	struct comparison comparison = {
		{{{{"old", before}}, 1}, {{{"new", snapshot}, {"same", before}}, 2}}, 5};

	REQUIRE(!comparison_make(&comparison));
	comparison_print_text(stdout, &comparison);
	fuzz_check_output(OUTPUT_TEXT);
	comparison_print_json(stdout, &comparison);
	comparison_finish(&comparison);
}

static void draw_top(const struct snapshot *snapshot, bool live)
{
	static SCREEN *terminal;
	struct screen screen = {.source_name = "target", .state = "LIVE"};

	if (!terminal) {
		FILE *nowhere = fopen("/dev/null", "r+");

		terminal = newterm("xterm", nowhere, nowhere);
		REQUIRE(terminal);
		resizeterm(50, 160);
		paint_init();
	}
	screen_load(&screen, &(struct figures){snapshot, live});
	for (const char *tab = "!1234567890fct"; *tab; tab++) {
		screen_take_key(&screen, *tab);
		screen_paint(&screen);
		for (const char *key = "\n\n\t\n"; *key; key++)
			screen_take_key(&screen, *key);
		screen_paint(&screen);
		screen_close_panes(&screen, 0);
	}
	screen_finish(&screen);
}

void draw_snapshot(const struct snapshot *snapshot, const struct snapshot *other, uint8_t way)
{
	const struct groups_opts groups = {way / WAYS % GROUPING_KEYS, SIZE_MAX};

	switch (way % WAYS) {
	case WAY_TEXT:
		report_text(stdout, snapshot);
		report_summary(stdout, snapshot, 80);
		break;
	case WAY_JSON:
		report_json(stdout, snapshot);
		break;
	case WAY_SVG:
		report_svg(stdout, snapshot);
		break;
	case WAY_GROUPS:
		report_groups_text(stdout, snapshot, &groups);
		break;
	case WAY_METRICS:
		draw_metrics(snapshot, other);
		break;
	case WAY_DIFF:
		draw_diff(snapshot, other);
		break;
	default:
		draw_top(snapshot, way / WAYS % 2);
	}
	fuzz_check_output(way % WAYS == WAY_JSON || way % WAYS == WAY_DIFF ? OUTPUT_JSON
									   : OUTPUT_TEXT);
}
