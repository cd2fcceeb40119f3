/* The state machines of GHC's scheduler and collector. An unknown state breaks no rule. */
#include "report/check/state.h"

#define DOUBTS_MAX 1024 /* of one time; more are let pass */

static size_t count_caps(const struct check *check)
{
	return BUFFER_COUNT(&check->caps, struct cap_state);
}

static struct cap_state *cap_at(const struct check *check, size_t number)
{
	return BUFFER_ITEMS(&check->caps, struct cap_state) + number;
}

static void doubt(struct check *check, enum finding_kind kind, uint16_t cap, uint32_t thread)
{
	if (BUFFER_COUNT(&check->doubts, struct doubt) < DOUBTS_MAX &&
	    !buffer_append(&check->doubts, &(struct doubt){kind, cap, thread, check->here},
			   sizeof(struct doubt)))
		check->error = -ENOMEM;
}

/* The event that was missing has come. */
static void lift_doubts(struct check *check, enum finding_kind kind, uint32_t thread)
{
	struct doubt *all = BUFFER_ITEMS(&check->doubts, struct doubt);
	size_t kept = 0;

	for (size_t i = 0; i < BUFFER_COUNT(&check->doubts, struct doubt); i++) {
		if (all[i].kind != kind || all[i].thread != thread)
			all[kept++] = all[i];
	}
	check->doubts.size = kept * sizeof(*all);
}

static void report_doubts(struct check *check)
{
	buffer_for_each (const struct doubt, each, &check->doubts) {
		if (each->kind == FOUND_NEVER_CREATED)
			check_report(check, each->kind, each->place, "cap %u runs thread %u",
				     each->cap, each->thread);
		else
			check_report(check, each->kind, each->place, "cap %u works on a GC",
				     each->cap);
	}
	check->doubts.size = 0;
}

/* The capability's thread should have stopped by now, unless it began at this very time. */
static void suspect(struct check *check, struct cap_state *cap, enum finding_kind kind,
		    uint16_t other_cap)
{
	if (cap->running != YES || cap->suspected || cap->run_ns == check->here.time_ns)
		return;
	cap->suspected = true;
	cap->suspicion = kind;
	cap->other_cap = other_cap;
	cap->clash = check->here;
}

static void confirm(struct check *check, uint16_t number)
{
	struct cap_state *cap = cap_at(check, number);

	check_report(check, cap->suspicion, cap->clash,
		     "thread %u still runs on cap %u as cap %u %s", cap->thread, number,
		     cap->other_cap, cap->suspicion == FOUND_RUN_IN_GC ? "collects" : "runs it");
	cap->suspected = false;
	cap->running = UNKNOWN;
}

static void on_create(struct check *check, uint32_t id)
{
	if (analyzer_saw_creation(check->analyzer, id))
		check_report(check, FOUND_CREATED_TWICE, check->here, "thread %u exists already",
			     id);
	lift_doubts(check, FOUND_NEVER_CREATED, id);
	if (!check->first_created)
		check->first_created = id;
	check->last_created = id;
}

static void on_run(struct check *check, uint16_t number, uint32_t id)
{
	struct thread_view thread;
	enum thread_presence presence = analyzer_find_thread(check->analyzer, id, false, &thread);
	struct cap_state *cap = cap_at(check, number);

	if (cap->running == YES)
		check_report(check, FOUND_CAP_BUSY, check->here,
			     "cap %u runs thread %u, but thread %u has not stopped", number, id,
			     cap->thread);
	if (cap->collecting == YES)
		check_report(check, FOUND_GC_NEVER_ENDED, cap->gc_start,
			     "cap %u went on to run thread %u", number, id);
	if (presence == THREAD_IS_ALIVE && thread.state == THREAD_RUNNING && thread.cap != number &&
	    thread.cap < count_caps(check))
		suspect(check, cap_at(check, thread.cap), FOUND_ON_TWO_CAPS, number);

	/* Ids rise, so a thread below the first that we saw created is older than the log. */
	if (presence == THREAD_IS_UNSEEN && check->first_created && id > check->first_created &&
	    !analyzer_run(check->analyzer).whole_since_ns)
		doubt(check, FOUND_NEVER_CREATED, number, id);

	/* GHC can run a thread that has finished, and need not stop it. */
	*cap = (struct cap_state){presence == THREAD_HAS_FINISHED ? UNKNOWN : YES, NO, id,
				  .run_ns = check->here.time_ns};
}

static void on_stop(struct check *check, uint16_t number, uint32_t id)
{
	struct cap_state *cap = cap_at(check, number);

	if (cap->running == NO)
		check_report(check, FOUND_NOT_RUNNING, check->here,
			     "cap %u stops thread %u, but runs none", number, id);
	else if (cap->running == YES && cap->thread != id)
		check_report(check, FOUND_NOT_RUNNING, check->here,
			     "cap %u stops thread %u, but runs thread %u", number, id, cap->thread);
	cap->running = cap->running == YES && cap->thread != id ? UNKNOWN : NO;
	cap->suspected = false;
}

static void on_gc_start(struct check *check, uint16_t number)
{
	struct cap_state *cap = cap_at(check, number);

	if (cap->collecting == YES)
		check_report(check, FOUND_GC_TWICE, check->here, "cap %u is collecting already",
			     number);
	if (cap->running == YES)
		check_report(check, FOUND_RUN_IN_GC, check->here,
			     "cap %u starts a GC, but thread %u has not stopped", number,
			     cap->thread);
	lift_doubts(check, FOUND_GC_NOT_STARTED, 0);
	*cap = (struct cap_state){cap->running == NO ? NO : UNKNOWN, YES, .gc_start = check->here};
}

/*
 * A capability starts its GC while others still run, but works only once all have stopped. GHC 7
 * logs a sequential collection's work on capability 0, whichever does it.
 */
static void on_gc_work(struct check *check, uint16_t number)
{
	bool is_started = check->gc_seen_ns == check->here.time_ns;

	for (size_t other = 0; other < count_caps(check); other++) {
		is_started |= cap_at(check, other)->collecting != NO;
		if (other != number)
			suspect(check, cap_at(check, other), FOUND_RUN_IN_GC, number);
	}
	if (!is_started) {
		doubt(check, FOUND_GC_NOT_STARTED, number, 0);
		cap_at(check, number)->collecting = UNKNOWN;
	}
}

static void on_gc_end(struct check *check, uint16_t number)
{
	struct cap_state *cap = cap_at(check, number);

	if (cap->collecting == NO)
		check_report(check, FOUND_GC_NOT_STARTED, check->here, "cap %u finishes a GC",
			     number);
	cap->collecting = NO;
	check->gc_seen_ns = check->here.time_ns;
}

void machines_on_event(struct check *check, const struct event *event)
{
	uint16_t number = event->cap;

	if (unlikely(number >= count_caps(check)) &&
	    !buffer_extend_to(&check->caps, (number + 1) * sizeof(struct cap_state))) {
		check->error = -ENOMEM;
		return;
	}
	if (unlikely(check->doubts.size) &&
	    event->time_ns > BUFFER_ITEMS(&check->doubts, struct doubt)->place.time_ns)
		report_doubts(check);
	if (unlikely(cap_at(check, number)->suspected) &&
	    event->time_ns > cap_at(check, number)->clash.time_ns)
		confirm(check, number);

	if (!event_is_whole(event))
		return;
	if (event->type == EVENT_RUN_THREAD)
		on_run(check, number, as_run_thread(event).thread);
	else if (event->type == EVENT_STOP_THREAD)
		on_stop(check, number, as_stop_thread(event).thread);
	else if (event->type == EVENT_CREATE_THREAD)
		on_create(check, as_create_thread(event).thread);
	else if (event->type == EVENT_GC_START)
		on_gc_start(check, number);
	else if (event->type == EVENT_GC_WORK)
		on_gc_work(check, number);
	else if (event->type == EVENT_GC_END)
		on_gc_end(check, number);
}

void machines_forget(struct check *check, uint16_t cap)
{
	for (size_t number = 0; number < count_caps(check); number++) {
		if (cap == CAP_NONE || cap == number)
			*cap_at(check, number) = (struct cap_state){UNKNOWN};
	}
}

void machines_end(struct check *check)
{
	report_doubts(check);
	for (size_t number = 0; check->exited && number < count_caps(check); number++) {
		const struct cap_state *cap = cap_at(check, number);

		if (cap->suspected)
			confirm(check, number);
		if (cap->collecting == YES)
			check_report(check, FOUND_GC_NEVER_ENDED, cap->gc_start,
				     "cap %zu was still collecting when the program exited",
				     number);
	}
}
