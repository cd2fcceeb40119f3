#include "report/html/timeline/timeline.h"

#include <errno.h>
#include <stdlib.h>

static int timeline_create(const struct page_opts *opts, UNUSED struct analyzer_opts *analysis,
			   struct observer *observer, void **state)
{
	struct timeline *timeline = calloc(1, sizeof(*timeline));

	if (!timeline)
		return -ENOMEM;
	timeline->opts = opts;
	timeline->detail.open.from_ns = opts->first_ns;
	tracks_init(timeline);
	*observer = timeline_observer(timeline);
	*state = timeline;
	return 0;
}

static void timeline_destroy(void *state)
{
	struct timeline *timeline = state;

	tracks_finish(timeline);
	detail_finish(&timeline->detail);
	counters_finish(&timeline->counters);
	for (size_t i = 0; i < NOTE_KINDS; i++)
		buffer_finish(&timeline->notes[i].all);
	free(timeline);
}

const struct page_part timeline_part = {"timeline", timeline_create, timeline_write,
					timeline_destroy};
