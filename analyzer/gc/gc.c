#include "analyzer/gc/gc.h"

#include <stdlib.h>

#include "analyzer/about.h"
#include "analyzer/gc/idle.h"
#include "analyzer/notify.h"
#include "analyzer/threads/stalls.h"
#include "analyzer/triggers.h"

struct cap *caps_add(struct analyzer *analyzer, uint16_t number)
{
	uint16_t slot = number + 1;
	struct cap **caps = buffer_extend_to(&analyzer->caps, (slot + 1) * sizeof(*caps));
	struct cap **seen = &analyzer->caps_seen[number % ARRAY_SIZE(analyzer->caps_seen)];

	if (caps && caps[slot])
		return *seen = caps[slot];

	struct cap *cap = analyzer_got(analyzer, caps ? calloc(1, sizeof(*cap)) : NULL);

	if (!cap)
		return NULL;
	cap->unknown_thread =
		(struct traced_thread){.state = THREAD_UNKNOWN, .unknown_thread = true};
	cap->running = &cap->unknown_thread;
	cap->generation = -1;
	cap->number = number;
	cap->off_mark_ns = analyzer->now_ns;

	size_t after = slot;

	while (after && !caps[after - 1])
		after--;

	struct cap **link = after ? &caps[after - 1]->next : &analyzer->first_cap;

	cap->next = *link;
	return *link = *seen = caps[slot] = cap;
}

void cap_settle_off(const struct analyzer *analyzer, struct cap *cap)
{
	if (cap->disabled || analyzer->flags & SNAPSHOT_PAUSED)
		cap->figures[CAP_OFF_NS] += analyzer->now_ns - cap->off_mark_ns;
	cap->off_mark_ns = analyzer->now_ns;
}

void caps_on_change(struct analyzer *analyzer, enum event_type type, uint16_t number)
{
	bool is_new = !caps_at(analyzer, (uint16_t)(number + 1));
	struct cap *cap = caps_get(analyzer, number);

	if (!cap)
		return;
	if (is_new && type == EVENT_CAP_CREATE &&
	    analyzer->flags & (SNAPSHOT_HAS_SCHEDULER | SNAPSHOT_HAS_GC | SNAPSHOT_PAUSED))
		cap->added_ns = analyzer->now_ns;
	cap_settle_off(analyzer, cap);
	cap->disabled = type == EVENT_CAP_DISABLE;
}

static void raise_to(uint64_t *figure, uint64_t value)
{
	*figure = max_u64(*figure, value);
}

static void end_phase(struct analyzer *analyzer, const struct cap *cap, enum gc_phase phase,
		      uint64_t start_ns)
{
	if (start_ns < analyzer->now_ns && cap->number != CAP_NONE)
		OBSERVE(analyzer, gc_phase_ended, cap->number, phase, start_ns);
}

/*
 * The capability that leads a collection works from start to end, except when it says that it is
 * idle. The others wait until they say that they work, unless they log no phases at all.
 */
void gc_on_phase(struct analyzer *analyzer, struct cap *cap, enum event_type type)
{
	bool works = type == EVENT_GC_WORK || (type == EVENT_GC_DONE && cap->leads);
	enum gc_phase next = works ? GC_PHASE_WORKING : GC_PHASE_WAITING;

	if (!cap->in_gc)
		return;
	if (!cap->has_phases && !cap->leads)
		cap->phase = GC_PHASE_WAITING;
	cap->has_phases = true;
	if (next == cap->phase)
		return;
	end_phase(analyzer, cap, cap->phase, cap->phase_start_ns);
	cap->phase = next;
	cap->phase_start_ns = analyzer->now_ns;
}

static void complete_pause(struct analyzer *analyzer)
{
	if (analyzer->has_paused)
		OBSERVE(analyzer, pause_completed, &analyzer->pause);
}

/* Call it when a capability has asked for, joined or left a collection. */
static void update_pause_clock(struct analyzer *analyzer)
{
	if (!analyzer->is_pausing)
		analyzer->pausing_since_ns = analyzer->now_ns;
	else if (!analyzer->caps_in_gc && !analyzer->caps_requesting)
		analyzer->pause_clock_ns = gc_pause_clock(analyzer);
	analyzer->is_pausing = analyzer->caps_in_gc || analyzer->caps_requesting;
}

static void set_request(struct analyzer *analyzer, struct cap *cap, uint64_t time_ns)
{
	analyzer->caps_requesting += !!time_ns - !!cap->requested_ns;
	cap->requested_ns = time_ns;
}

void gc_on_resume(struct analyzer *analyzer, struct cap *cap)
{
	gc_on_end(analyzer, cap);
	set_request(analyzer, cap, 0);
	update_pause_clock(analyzer);
}

static void on_start(struct analyzer *analyzer, struct cap *cap)
{
	uint64_t requested_ns = cap->requested_ns;

	analyzer->live_is_last = false;
	analyzer->flags |= SNAPSHOT_HAS_GC;
	if (requested_ns) {
		analyzer->run[RUN_SYNC_NS] += analyzer->now_ns - requested_ns;
		raise_to(&analyzer->run[RUN_MAX_SYNC_NS], analyzer->now_ns - requested_ns);
		stalls_on_sync(analyzer, requested_ns);
	}
	set_request(analyzer, cap, 0);
	if (cap->in_gc)
		return;
	if (requested_ns)
		end_phase(analyzer, cap, GC_PHASE_SYNCING, requested_ns);
	cap->in_gc = true;
	cap->leads = requested_ns || analyzer_cap_limit(analyzer) <= 1;
	cap->has_phases = false;
	cap->phase = GC_PHASE_WORKING;
	cap->gc_start_ns = cap->gc_mark_ns = cap->phase_start_ns = analyzer->now_ns;
	if (analyzer->caps_in_gc++)
		return;
	update_pause_clock(analyzer);
	complete_pause(analyzer);
	analyzer->has_paused = true;
	analyzer->pause = (struct pause_view){analyzer->pausing_since_ns, analyzer->now_ns,
					      TIME_NEVER, analyzer->stopped_ns, .generation = -1};
	OBSERVE(analyzer, pause_changed, &analyzer->pause);
}

static void notify_collected(struct analyzer *analyzer, const struct cap *cap)
{
	end_phase(analyzer, cap, cap->phase, cap->phase_start_ns);
	OBSERVE(analyzer, cap_collected, cap->number, cap->gc_start_ns);
}

static void end_pause(struct analyzer *analyzer)
{
	analyzer->pause.end_ns = analyzer->now_ns;
	OBSERVE(analyzer, pause_changed, &analyzer->pause);
}

/* The leader logs its statistics and its end in either order. Call this after both. */
static void charge_generation(struct analyzer *analyzer, struct cap *cap)
{
	uint64_t *figures = analyzer->generations[cap->generation];

	figures[GENERATION_NS] += cap->last_gc_ns;
	raise_to(&figures[GENERATION_MAX_NS], cap->last_gc_ns);
	gc_count_if_idle(analyzer, cap);
	cap->generation = -1;
	cap->last_gc_ns = 0;
}

void gc_on_end(struct analyzer *analyzer, struct cap *cap)
{
	if (!cap->in_gc)
		return;
	cap->in_gc = false;
	notify_collected(analyzer, cap);
	cap->figures[CAP_GC_NS] += analyzer->now_ns - cap->gc_mark_ns;
	cap->last_gc_ns = analyzer->now_ns - cap->gc_start_ns;
	if (cap->generation >= 0)
		charge_generation(analyzer, cap);
	if (--analyzer->caps_in_gc)
		return;

	uint64_t pause_ns = analyzer->now_ns - analyzer->pausing_since_ns;

	analyzer->stopped_ns += analyzer->now_ns - analyzer->pause.start_ns;
	end_pause(analyzer);
	if (analyzer->triggers)
		triggers_on_pause_end(analyzer);
	/* If the next collection has been asked for already, its pause starts here. */
	analyzer->pause_clock_ns += pause_ns;
	analyzer->is_pausing = false;
	update_pause_clock(analyzer);
	analyzer->run[RUN_PAUSES]++;
	raise_to(&analyzer->run[RUN_MAX_PAUSE_NS], pause_ns);
	if (!histogram_add(&analyzer->pauses, pause_ns))
		analyzer->error = -ENOMEM;
}

static void on_stats(struct analyzer *analyzer, struct cap *cap, const struct event *event)
{
	const struct gc_stats_fields stats = as_gc_stats(event);
	bool parallel = stats.threads > 1;

	analyzer->flags |= SNAPSHOT_HAS_GC;
	analyzer->has_gc_stats = true;
	analyzer->run[RUN_COPIED] += stats.copied;
	if (parallel && EVENT_HAS(event, gc_stats, balanced)) {
		analyzer->run[RUN_PARALLEL_COPIED] += stats.parallel_copied;
		analyzer->run[RUN_BALANCED] += stats.balanced;
	}
	if (EVENT_HAS(event, gc_stats, generation) && stats.generation > analyzer->pause.generation)
		analyzer->pause.generation = stats.generation;
	cap->slop = stats.slop;
	cap->generation = min_u64(stats.generation, SNAPSHOT_GENERATIONS - 1);
	analyzer->generations[cap->generation][GENERATION_COUNT]++;
	analyzer->generations[cap->generation][GENERATION_PARALLEL] += parallel;
	analyzer->generations[cap->generation][GENERATION_COPIED] += stats.copied;
	if (!cap->in_gc)
		charge_generation(analyzer, cap);
}

static void on_sync_end(struct analyzer *analyzer, struct cap *cap)
{
	analyzer->pause.is_nonmoving_sync = true;
	if (!cap->in_gc)
		return;

	uint64_t sync_ns = analyzer->now_ns - cap->gc_start_ns;

	analyzer->run[RUN_NONMOVING_SYNCS]++;
	analyzer->run[RUN_NONMOVING_SYNC_NS] += sync_ns;
	raise_to(&analyzer->run[RUN_MAX_NONMOVING_SYNC_NS], sync_ns);
	gc_on_end(analyzer, cap);
}

static void on_cycle_end(struct analyzer *analyzer)
{
	if (!analyzer->cycle_start_ns)
		return;

	uint64_t cycle_ns = analyzer->now_ns - analyzer->cycle_start_ns;

	analyzer->run[RUN_NONMOVING_CYCLES]++;
	analyzer->run[RUN_NONMOVING_CYCLE_NS] += cycle_ns;
	raise_to(&analyzer->run[RUN_MAX_NONMOVING_CYCLE_NS], cycle_ns);
	analyzer->cycle_start_ns = 0;
}

/* Only a major collection logs the live bytes, and only its slop counts. */
static void on_live(struct analyzer *analyzer, const struct cap *cap, uint64_t bytes)
{
	analyzer->live_bytes = bytes;
	analyzer->live_is_last = true;
	trends_note(analyzer, TREND_LIVE, bytes);
	if (analyzer->triggers)
		triggers_on_live(analyzer, bytes);
	analyzer->run[RUN_LIVE_SAMPLES]++;
	raise_to(&analyzer->run[RUN_MAX_LIVE], bytes);
	raise_to(&analyzer->run[RUN_MAX_SLOP], cap->slop);
}

/* How far one of the runtime's running totals has risen. */
static uint64_t rise(uint64_t *total, uint64_t value)
{
	uint64_t risen = value > *total ? value - *total : 0;

	*total += risen;
	return risen;
}

static void on_sparks(struct analyzer *analyzer, struct cap *cap, const struct event *event)
{
	const struct spark_counters_fields counts = as_spark_counters(event);
	const uint64_t totals[SPARK_COUNTERS] = {counts.created,    counts.dud,
						 counts.overflowed, counts.converted,
						 counts.collected,  counts.fizzled};
	struct spark_view view = {cap->number, .pool = counts.remaining};

	analyzer->flags |= SNAPSHOT_HAS_SPARKS;
	for (size_t i = 0; i < SPARK_COUNTERS; i++) {
		uint64_t risen = rise(&cap->sparks[i], totals[i]);

		view.rises[i] = analyzer->joined && !cap->has_sparks ? 0 : risen;
		analyzer->run[RUN_SPARKS_CREATED + i] += view.rises[i];
	}
	cap->has_sparks = true;
	if (EVENT_HAS(event, spark_counters, remaining))
		OBSERVE(analyzer, sparks_counted, &view);
}

void gc_forget_totals(struct analyzer *analyzer, bool joined)
{
	analyzer->joined = joined;
	for_each_cap (cap, analyzer) {
		cap->has_allocated = cap->has_sparks = false;
		cap->allocated = 0;
		memset(cap->sparks, 0, sizeof(cap->sparks));
	}
}

void gc_on_event(struct analyzer *analyzer, struct cap *cap, const struct event *event)
{
	if (!event_is_whole(event))
		return;
	switch (event->type) {
	case EVENT_REQUEST_SEQ_GC:
	case EVENT_REQUEST_PAR_GC:
		set_request(analyzer, cap, analyzer->now_ns);
		update_pause_clock(analyzer);
		break;
	case EVENT_CONC_SYNC_BEGIN: /* a pause of the non-moving collector, in the global buffer */
	case EVENT_GC_START:
		on_start(analyzer, cap);
		break;
	case EVENT_GC_END:
		gc_on_end(analyzer, cap);
		break;
	case EVENT_CONC_SYNC_END:
		on_sync_end(analyzer, cap);
		break;
	case EVENT_CONC_MARK_BEGIN: /* a cycle marks several times, then sweeps once */
		if (!analyzer->cycle_start_ns)
			analyzer->cycle_start_ns = analyzer->now_ns;
		break;
	case EVENT_CONC_SWEEP_END:
		on_cycle_end(analyzer);
		break;
	case EVENT_GC_STATS:
		on_stats(analyzer, cap, event);
		break;
	case EVENT_HEAP_INFO:
		about_on_heap(analyzer, as_heap_info(event));
		analyzer->flags |= SNAPSHOT_HAS_GC;
		break;
	case EVENT_HEAP_ALLOCATED: {
		uint64_t bytes = rise(&cap->allocated, as_heap_allocated(event).bytes);

		/*
		 * Outside a collection, the runtime logs this only as it exits. That is a surer
		 * sign than EVENT_CAP_DELETE, which is missing if a thread is in a foreign call.
		 */
		if (analyzer->live_is_last && !analyzer->caps_in_gc && cap->has_allocated)
			trends_on_exit(analyzer);
		if (analyzer->joined && !cap->has_allocated)
			bytes = 0;
		cap->has_allocated = true;
		cap->figures[CAP_ALLOCATED] += bytes;
		analyzer->run[RUN_ALLOCATED] += bytes;
		break;
	}
	case EVENT_HEAP_SIZE:
		analyzer->size_bytes = as_heap_size(event).bytes;
		raise_to(&analyzer->run[RUN_MAX_SIZE], analyzer->size_bytes);
		break;
	case EVENT_HEAP_LIVE:
		on_live(analyzer, cap, as_heap_live(event).bytes);
		break;
	case EVENT_SPARK_COUNTERS:
		on_sparks(analyzer, cap, event);
		break;
	default:
		about_on_other_event(analyzer, event->type);
	}
}

void gc_tell_unfinished(struct analyzer *analyzer)
{
	for_each_cap (cap, analyzer) {
		if (cap->in_gc)
			notify_collected(analyzer, cap);
	}
	if (analyzer->caps_in_gc)
		end_pause(analyzer);
	complete_pause(analyzer);
}

void gc_drain(struct analyzer *analyzer)
{
	const struct strview no_text = {0};

	for_each_real_cap (cap, analyzer) {
		if (cap->in_gc)
			cap->figures[CAP_GC_NS] += rise(&cap->gc_mark_ns, analyzer->now_ns);
		cap_settle_off(analyzer, cap);
		delta_drain(&analyzer->deltas, DELTA_CAP, cap->number, cap->figures, no_text, NULL);
	}
	for (size_t i = 0; i < SNAPSHOT_GENERATIONS; i++) {
		uint64_t *figures = analyzer->generations[i];

		if (figures[GENERATION_COUNT] || figures[GENERATION_NS])
			delta_drain(&analyzer->deltas, DELTA_GENERATION, i, figures, no_text, NULL);
	}
	if (analyzer->flags & SNAPSHOT_PAUSED)
		analyzer->run[RUN_UNTRACED_NS] += rise(&analyzer->paused_mark_ns, analyzer->now_ns);
	analyzer->run[RUN_STOPPED_NS] = rise(&analyzer->stopped_mark_ns, gc_stopped_ns(analyzer));
	delta_drain(&analyzer->deltas, DELTA_RUN, 0, analyzer->run, no_text, &analyzer->pauses);
}

void gc_finish(struct analyzer *analyzer)
{
	for (size_t slot = 0; slot < caps_slots(analyzer); slot++)
		free(caps_at(analyzer, slot));
	buffer_finish(&analyzer->caps);
	analyzer->first_cap = NULL;
	histogram_finish(&analyzer->pauses);
}
