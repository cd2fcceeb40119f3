#include "collector/rings/hub.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "runtime/tsc.h"

#define READ_SLOTS 32768 /* at a time. This keeps the streams small */
#define READ_DROPPERS 65536

/* The pool outlasts the longest delay at any rate that the analyzer can keep up with. */
#define DELAY_MAX_NS (25 * NS_PER_MS)
#define DELAY_MIN_NS (NS_PER_MS / 2)
#define DELAY_SLOTS (8 * CHUNK_SLOTS) /* under load, how many we let pile up */

/* Waking is nearly all that an idle host pays for. */
#define SILENCE_NS NS_PER_S
#define DELAY_SILENT_NS (36 * NS_PER_MS)

#define STORE_DELAY_NS (2 * NS_PER_US) /* until a commit is visible on another CPU */
#define HOLD_MAX_NS NS_PER_S           /* for a half-written entry */
#define LAST_HOLD_NS (50 * NS_PER_MS)  /* likewise, in the last reads */
#define TSC_CHECK_NS (5 * NS_PER_S)

#define for_each_cursor(name, hub)                                                                 \
	for (struct ring_cursor * (name) = (hub)->reader.cursors;                                  \
	     (name) < (hub)->reader.cursors + (hub)->reader.cursor_count; (name)++)

static uint64_t clamp(uint64_t value, uint64_t least, uint64_t most)
{
	return min_u64(max_u64(value, least), most);
}

static struct clock_sample sample_clocks(const struct ring_hub *hub)
{
	return hub->per_cpu ? clock_sample_tsc() : (struct clock_sample){.ns = clock_now_ns()};
}

static void find_new_rings(struct ring_hub *hub)
{
	struct ring_memory *memory = hub->reader.view.memory;

	for (size_t i = 0; i < ARRAY_SIZE(hub->rings_known); i++) {
		uint64_t fresh = atomic_load(&memory->rings_used[i]) & ~hub->rings_known[i];

		hub->rings_known[i] |= fresh;
		for (; fresh; fresh &= fresh - 1) {
			struct ring *ring = &memory->rings[i * 64 + __builtin_ctzll(fresh)];

			hub->reader.cursors[hub->reader.cursor_count++] = (struct ring_cursor){
				ring, ring_is_portable(memory, ring) ? &hub->monotonic : &hub->tsc};
		}
	}
}

void ring_hub_survey(struct ring_hub *hub)
{
	hub->surveyed_ns = clock_now_ns();
	/* Threads may record on and on: the first of the last reads draws the line. */
	if (hub->closing)
		return;
	find_new_rings(hub);
	for_each_cursor (cursor, hub) {
		/* Pairs with the commits: the chunks below the head are in place. */
		cursor->head =
			atomic_load_explicit(&cursor->ring->head, memory_order_acquire) >> 32;
	}

	const struct clock_sample now = sample_clocks(hub);

	if (hub->per_cpu)
		ring_clock_extend(&hub->tsc, now);
	hub->monotonic = ring_clock_identity(hub->reader.floor_ns, now.ns);
}

/* Whether a writer is still at work on some ring's next entry. One that takes too long loses it. */
static bool is_held_up(struct ring_hub *hub)
{
	bool held = false;

	for_each_cursor (cursor, hub) {
		if (!ring_cursor_is_stuck(&hub->reader, cursor)) {
			cursor->stuck_ns = 0;
			continue;
		}
		cursor->stuck_ns = cursor->stuck_ns ? cursor->stuck_ns : hub->surveyed_ns;
		if (hub->surveyed_ns - cursor->stuck_ns >=
		    (hub->closing ? LAST_HOLD_NS : HOLD_MAX_NS))
			ring_cursor_skip(&hub->reader, cursor);
		held |= ring_cursor_is_stuck(&hub->reader, cursor);
	}
	return held;
}

/* Reads up to `until_ns`, or else lowers that. Returns how long the next survey can wait. */
static uint64_t read_rings(struct ring_hub *hub, uint64_t *until_ns)
{
	const uint64_t wanted_ns = *until_ns, now_ns = hub->surveyed_ns;
	uint32_t quota = READ_SLOTS;

	if (is_held_up(hub))
		*until_ns = hub->reader.floor_ns;
	else
		ring_reader_drain(&hub->reader, until_ns, &quota);
	hub->slots_read += READ_SLOTS - quota;
	if (*until_ns < wanted_ns)
		return quota ? DELAY_MIN_NS : 0;
	if (hub->slots_read)
		hub->heard_ns = now_ns;

	const uint64_t delay_ns =
		clamp((now_ns - hub->idle_ns) * DELAY_SLOTS / (hub->slots_read + 1), DELAY_MIN_NS,
		      now_ns - hub->heard_ns > SILENCE_NS ? DELAY_SILENT_NS : DELAY_MAX_NS);

	hub->idle_ns = now_ns;
	hub->slots_read = 0;
	return delay_ns;
}

/* The clock is read after the loss was found, so this follows all that the thread did record. */
static void tell_of_dropper(void *context, uint32_t tid)
{
	struct ring_hub *hub = context;
	struct ring_output *output;

	if (!hub->droppers_left)
		return;
	hub->droppers_left--;
	cds_list_for_each_entry (output, &hub->reader.attached, in_hub) {
		if (output->drops_told && native_threads_may_have(&output->threads, tid)) {
			ring_output_meet_thread(output, tid);
			ring_output_loss(output, tid, 0);
		}
	}
}

static void tell_losses(struct ring_hub *hub)
{
	struct ring_memory *memory = hub->reader.view.memory;
	struct ring_output *output;

	hub->droppers_left = 0;
	cds_list_for_each_entry (output, &hub->reader.attached, in_hub) {
		const uint64_t dropped =
			atomic_load(&memory->members.slots[output->member].dropped);

		if (dropped > output->drops_told) {
			ring_output_loss(output, 0, dropped - output->drops_told);
			output->drops_told = dropped;
			hub->droppers_left = READ_DROPPERS;
		}
	}
	if (hub->droppers_left)
		rings_take_droppers(memory, tell_of_dropper, hub);
}

/* Moves every writer to the portable rings if the TSC has failed us, or the kernel. */
static void check_tsc(struct ring_hub *hub)
{
	struct ring_output *output;

	if (hub->per_cpu && hub->surveyed_ns > hub->tsc_checked_ns + TSC_CHECK_NS) {
		hub->tsc_checked_ns = hub->surveyed_ns;
		hub->tsc.broken |= tsc_was_demoted();
	}
	if (!hub->per_cpu || !hub->tsc.broken)
		return;
	hub->per_cpu = false;
	atomic_store_explicit(&hub->reader.view.memory->per_cpu, false, memory_order_relaxed);
	ring_clock_freeze(&hub->tsc, clock_now_ns());
	cds_list_for_each_entry (output, &hub->reader.attached, in_hub)
		ring_output_notice(output, "the CPU's time stamp counter (TSC) is no longer "
					   "reliable, so spans now use CLOCK_MONOTONIC");
}

uint64_t ring_hub_read(struct ring_hub *hub, bool last)
{
	uint64_t until_ns = last ? TIME_NEVER : hub->surveyed_ns - STORE_DELAY_NS;

	if (!hub->closing)
		tell_losses(hub);
	hub->closing = last;

	const uint64_t delay_ns = read_rings(hub, &until_ns);

	check_tsc(hub);
	hub->has_ended = until_ns == TIME_NEVER;
	if (!hub->has_ended) {
		hub->reader.floor_ns = max_u64(hub->reader.floor_ns, until_ns);
		ring_clock_advance(&hub->tsc, hub->reader.floor_ns);
	}
	if (last && !hub->has_ended && delay_ns)
		nanosleep(&(struct timespec){.tv_nsec = (long)delay_ns}, NULL);
	return delay_ns;
}

void ring_hub_drop_member(struct ring_hub *hub, uint32_t member)
{
	hub->reader.outputs[member] = NULL;
}

void ring_hub_drop_output(struct ring_hub *hub, struct ring_output *output)
{
	cds_list_del_init(&output->in_hub);
	for (uint32_t member = 0; member < MEMBERS_MAX; member++)
		if (hub->reader.outputs[member] == output)
			ring_hub_drop_member(hub, member);
}

int ring_hub_create(struct ring_view view, const struct function_filter *filter,
		    struct ring_hub **out)
{
	struct ring_hub *hub = calloc(1, sizeof(*hub));

	if (!hub)
		return -ENOMEM;
	hub->reader.view = view;
	request_names_init(&hub->request_names, &view.memory->sites);
	hub->reader.tsc = &hub->tsc;
	hub->reader.names.filter = filter;
	CDS_INIT_LIST_HEAD(&hub->reader.attached);
	hub->per_cpu = atomic_load(&view.memory->per_cpu);

	const struct clock_sample now = sample_clocks(hub);

	ring_clock_init(&hub->tsc, now);
	hub->reader.floor_ns = hub->idle_ns = hub->heard_ns = hub->tsc_checked_ns = now.ns;
	*out = hub;
	return 0;
}

void ring_hub_destroy(struct ring_hub *hub)
{
	if (!hub)
		return;
	task_files_finish(&hub->sampling_pace.files);
	function_names_finish(&hub->reader.names);
	code_library_finish(&hub->code);
	unwind_tables_finish(&hub->unwind_tables);
	request_names_finish(&hub->request_names);
	free(hub);
}

int ring_hub_create_source(const struct function_filter *filter, const char *program,
			   struct source **out)
{
	struct ring_output *output;
	struct ring_hub *hub = NULL;
	int err = ring_hub_create(rings_view(), filter, &hub);

	err = err ? err : ring_output_create(hub, getpid(), program, &output);
	if (err) {
		ring_hub_destroy(hub);
		return err;
	}
	output->polls_hub = true;
	ring_output_take(output, rings_identity() % MEMBERS_MAX);
	*out = &output->source;
	return 0;
}
