/* What the sampler and the kernel's scheduler tell of native threads. */
#include <math.h>

#include "report/html/timeline/timeline.h"

/* NULL if a better source has told of the thread, or when memory runs out. */
static struct thread_track *note_source(struct timeline *timeline, uint32_t id,
					enum state_source source)
{
	struct thread_track *thread = tracks_thread(timeline, track_key(id, THREAD_KIND_NATIVE));

	if (!thread || thread->state_source > source)
		return NULL;
	thread->state_source = source;
	return thread;
}

/* The waker may be of another process, and then nothing else names it. */
static void on_state(struct timeline *timeline, uint64_t now_ns, struct native_state_fields change)
{
	const uint64_t key = track_key(change.waker, THREAD_KIND_NATIVE);
	const struct thread_track *waker = map_get(&timeline->threads, key);

	note_source(timeline, change.thread, STATES_EXACT);
	if (change.waker && !(waker && waker->name_size))
		tracks_name_thread(timeline, now_ns, key, change.waker_name);
}

/* Its start may overlap a wait that has a segment of its own. That part is cut off. */
static bool read_stretch(struct timeline *timeline, uint64_t now_ns,
			 struct native_stretch_fields stretch, struct segment *out)
{
	struct thread_view thread;

	if (!note_source(timeline, stretch.thread, STATES_SAMPLED) ||
	    analyzer_find_thread(timeline->input.analyzer, stretch.thread, true, &thread) !=
		    THREAD_IS_ALIVE)
		return false;

	const uint64_t read_ns = sub_or_zero(now_ns, stretch.passed_ns);
	const uint64_t to_ns = read_ns + min_u64(stretch.length_ns, TIME_NEVER - read_ns);
	const uint64_t from_ns =
		max_u64(read_ns, thread.state == THREAD_BLOCKED ? now_ns : thread.since_ns);
	const uint64_t states_ns[] = {stretch.run_ns, stretch.runnable_ns,
				      sub_or_zero(stretch.blocked_ns, from_ns - read_ns)};

	if (from_ns >= to_ns)
		return false;
	*out = (struct segment){from_ns,
				to_ns,
				stretch.thread,
				.kind = SEGMENT_SAMPLED,
				.thread_kind = THREAD_KIND_NATIVE,
				.flags = SEGMENT_HAS_NUMBER};
	for (uint32_t state = 0, left = SHARE_FULL; state < ARRAY_SIZE(states_ns); state++) {
		const double part = (double)states_ns[state] / (double)(to_ns - from_ns);
		const uint32_t share = min_u64(left, lround(SHARE_FULL * fmin(part, 1)));

		out->number |= share << SHARE_BITS * state;
		left -= share;
	}
	return true;
}

bool native_states_read(struct timeline *timeline, uint64_t now_ns, const struct event *event,
			struct segment *out)
{
	if (!event_is_whole(event))
		return false;
	if (event->type == EVENT_NATIVE_STRETCH)
		return read_stretch(timeline, now_ns, as_native_stretch(event), out);
	if (event->type == EVENT_NATIVE_STATE)
		on_state(timeline, now_ns, as_native_state(event));
	else
		note_source(timeline, as_native_blocked(event).thread, STATES_SAMPLED);
	return false;
}
