#include <inttypes.h>
#include <stdlib.h>

#include "report/check/state.h"

static void on_loss(struct check *check, uint16_t cap, struct lost_fields loss)
{
	enum loss_cause cause = loss.cause;

	if (cause == LOSS_DAMAGE)
		check_report(check, FOUND_DAMAGE, check->here, "%" PRIu64 " bytes were skipped",
			     loss.bytes);
	else if (cause == LOSS_JOINED)
		check_report(check, FOUND_GAP, check->here,
			     "logging starts here, while the program is already running");
	else if (cause == LOSS_PAUSED || cause == LOSS_RESUMED)
		check_report(check, FOUND_GAP, check->here, "tracing is %s",
			     cause == LOSS_PAUSED ? "paused" : "resumed");
	else if (cause != LOSS_CUT)
		check_report(check, FOUND_GAP, check->here, "%" PRIu64 " events were lost",
			     loss.events);
	check->cut |= cause == LOSS_CUT;
	if (cause == LOSS_JOINED) {
		check->latest_ns = 0;
		check->exited = false;
	}

	/* Damage outside a block comes with CAP_NONE, and may hide a block of any capability. */
	if (cause != LOSS_RING_FULL)
		machines_forget(check, cap);
}

static void on_event(void *context, uint64_t now_ns UNUSED, const struct event *event)
{
	struct check *check = context;

	check->here = (struct log_position){event->time_ns, *check->next_offset++};
	if (unlikely(!event_is_traced(event->type))) {
		if (event->type == EVENT_LOST && event_is_whole(event))
			on_loss(check, event->cap, as_lost(event));
		return;
	}
	check->events++;
	if (unlikely(event->time_ns < check->latest_ns))
		check_report(check, FOUND_LATE_EVENT, check->here,
			     "it follows an event that is %" PRIu64 " ns later",
			     check->latest_ns - event->time_ns);
	check->latest_ns = event->time_ns;
	check->exited |= event->type == EVENT_CAPSET_DELETE;
	if (event->type == EVENT_CREATE_THREAD || event->type == EVENT_USER_MESSAGE)
		check->last_active_ns = event->time_ns;
	if (event->cap != CAP_NONE)
		machines_on_event(check, event);
	if (event->type == EVENT_USER_MESSAGE || event->type == EVENT_TEXT)
		unmatched_on_message(check, event->type == EVENT_TEXT
						    ? as_text(event).text
						    : as_user_message(event).text);
}

int check_create(const struct check_opts *opts, struct check **out)
{
	struct check *check = calloc(1, sizeof(*check));
	struct analyzer_opts analyzer_opts = {
		.observer = {check, .event = on_event},
	};

	unmatched_observe(&analyzer_opts.observer);
	if (!check || analyzer_create(&analyzer_opts, &check->analyzer)) {
		free(check);
		return -ENOMEM;
	}
	check->listed = opts->listed;
	*out = check;
	return 0;
}

void check_destroy(struct check *check)
{
	if (!check)
		return;
	analyzer_destroy(check->analyzer);
	for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++)
		check_discard(check, kind);
	buffer_finish(&check->caps);
	buffer_finish(&check->doubts);
	map_finish(&check->start_offsets);
	free(check);
}

int check_feed(struct check *check, const struct event_batch *batch)
{
	check->next_offset = batch->offsets;

	int err = analyzer_feed(check->analyzer, batch);

	return err ? err : check->error;
}

int check_end(struct check *check, uint64_t file_size)
{
	int err = analyzer_end(check->analyzer);

	machines_end(check);
	if (check->cut)
		check_report(check, FOUND_CUT,
			     (struct log_position){analyzer_now_ns(check->analyzer), file_size},
			     "an end marker is missing: the program was killed or is still "
			     "running, or the copy is incomplete");

	/* A cut or damage can hide events of a capability that came before we saw it. */
	if (check->cut || check->findings[FOUND_DAMAGE].count) {
		check_discard(check, FOUND_NEVER_CREATED);
		check_move(check, FOUND_STOP_UNMATCHED, FOUND_STOP_EXCUSED);
	}
	return err ? err : check->error;
}
