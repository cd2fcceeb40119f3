#include "cli/input/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/macros.h"
#include "base/text.h"

#define FIRST_NS (400 * NS_PER_MS)
#define EVERY_NS (100 * NS_PER_MS)
#define NAME_COLUMNS 40
#define CLEAR_LINE "\r\033[K"

static bool silenced;

void progress_silence(void)
{
	silenced = true;
}

struct progress progress_begin(const char *name)
{
	bool wanted = !silenced && isatty(STDERR_FILENO);

	return (struct progress){name, wanted ? clock_now_ns() + FIRST_NS : TIME_NEVER};
}

void progress_show(struct progress *progress, uint64_t done_bytes, uint64_t total_bytes)
{
	char name[4 * NAME_COLUMNS + 1];

	if (progress->due_ns == TIME_NEVER || clock_now_ns() < progress->due_ns)
		return;
	text_fit(name, sizeof(name), progress->name, NAME_COLUMNS);
	fprintf(stderr, CLEAR_LINE "reading %s: %" PRIu64 " MiB", name, done_bytes >> 20);
	if (total_bytes)
		fprintf(stderr, ", %" PRIu64 "%%", min_u64(100 * done_bytes / total_bytes, 100));
	progress->due_ns = clock_now_ns() + EVERY_NS;
	progress->shown = true;
}

void progress_end(struct progress *progress)
{
	if (progress->shown)
		fputs(CLEAR_LINE, stderr);
	progress->shown = false;
}
