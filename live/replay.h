/* What becomes of a clip of the flight recorder: an eventlog, or figures. Any thread may do this.
 */
#pragma once

#include "eventlog/writer.h"
#include "live/flight.h"
#include "report/html/page.h"

/* Set the first three and zero the rest. It must not move once it has been used. */
struct replay {
	struct clip clip;
	uint64_t from_ns, to_ns; /* the stretch, without its last instant */

	struct clip_reader *reader;
	struct log_writer writer;
};

static inline bool replay_has_events(const struct replay *replay)
{
	return replay->clip.blocks.size;
}

/* The stretch's figures, in fine buckets, with the offender that `offence` names. */
int replay_measure(struct replay *replay, const struct snapshot *offence, struct snapshot **out);

/* The stretch as a page, ready to write. Sets the times in `opts`. Destroy it also on failure. */
int replay_make_page(struct replay *replay, struct page_opts opts, struct page **out);

/* Adds the eventlog's next bytes. Returns 1 if more follow, 0 with the last, or -ENOMEM. */
int replay_write(struct replay *replay, struct buffer *bytes);

void replay_finish(struct replay *replay);
