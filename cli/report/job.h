/* Reads a log and writes ghc-events-analyze's three reports of it. */
#pragma once

#include "cli/input/input.h"
#include "report/svg/chart.h"
#include "report/timed/script.h"
#include "report/timed/watcher.h"

/* In the order in which they are written. */
enum report_file {
	FILE_TOTALS,
	FILE_PICTURE,
	FILE_TIMED,
	REPORT_FILES,
};

struct job {
	struct input input;
	bool wanted[REPORT_FILES];
	struct script totals_script, timed_script;
	struct watcher_opts watching; /* the options that the user sets */
	struct chart_style style;
	uint32_t most_rows; /* in the picture; 0 to fit a screen */
};

/* Returns an exit status. */
int job_run(struct job *job);
