/* The rings, from the writers to the merge's output. */
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/clock.h"
#include "collector/rings/clock.h"
#include "collector/rings/hub.h"
#include "eventlog/run.h"
#include "runtime/emit.h"

#define WRITERS 16
#define ROUNDS 60000
#define SITE(name)                                                                                 \
	{                                                                                          \
		name "\0\0" __FILE__, sizeof(name "\0\0" __FILE__), __LINE__, 0                    \
	}

static struct evtap_site span_site = SITE("span");
static struct evtap_site step_site = SITE("step");
static struct evtap_site signal_site = SITE("signal");

/* A writer records its steps as BEGIN, COUNTER, TEXT and END in turn; two carry their number. */
struct ring_writer {
	pthread_t thread;
	_Atomic uint32_t tid;
	_Atomic uint64_t steps, signals;

	/* What came out. */
	uint64_t next_step, signals_read, losses;
	bool gap_allowed, ended;
	char name[16];
};

static struct ring_test {
	struct source *source;
	struct merge *merge;
	struct event_batch batch;
	struct buffer singles;
	uint64_t origin_ns, watermark_ns, last_ns;
	uint64_t read, lost, notices;
	size_t largest_poll;
	bool site_known[SITE_LIMIT];
	struct ring_writer writers[WRITERS];
	atomic_int finished;
	atomic_bool stop;
} run;

static _Thread_local struct ring_writer *self;

static void record_step(struct ring_writer *writer)
{
	uint64_t step = atomic_load_explicit(&writer->steps, memory_order_relaxed);
	char text[64];

	if (step % 4 == 1) {
		emit_counter(&step_site, -(int64_t)step);
	} else if (step % 4 == 2) {
		snprintf(text, sizeof(text), "%*lu", (int)(step % 41), (unsigned long)step);
		emit_text(text);
	} else {
		emit_site(&span_site, step % 4 ? EVTAP_KIND_END : EVTAP_KIND_BEGIN);
	}
	atomic_store_explicit(&writer->steps, step + 1, memory_order_relaxed);
}

static struct ring_writer *writer_of(uint32_t tid)
{
	for (int i = 0; i < WRITERS; i++)
		if (run.writers[i].tid == tid)
			return &run.writers[i];
	fail_msg("an event of thread %u, which is no writer", tid);
	return NULL;
}

/* Steps may be missing only where a loss has been told of. */
static void check_step(struct ring_writer *writer, const struct event *event)
{
	uint64_t step = writer->next_step;
	char text[64];
	char expected[64];

	if (event->type == EVENT_COUNTER) {
		step = -load_be64(event->payload + 8);
	} else if (event->type == EVENT_TEXT) {
		snprintf(text, sizeof(text), "%.*s", (int)event->size - 4, event->payload + 4);
		step = strtoul(text, NULL, 10);
		snprintf(expected, sizeof(expected), "%*lu", (int)(step % 41), (unsigned long)step);
		assert_string_equal(text, expected);
	} else if (writer->gap_allowed) {
		return;
	} else {
		assert_int_equal(step % 4, event->type == EVENT_SPAN_BEGIN ? 0 : 3);
	}
	assert_true(writer->gap_allowed ? step >= writer->next_step : step == writer->next_step);
	writer->next_step = step + 1;
	writer->gap_allowed = false;
}

static void check_loss(const struct event *event)
{
	uint32_t tid = load_be32(event->payload + 2);

	assert_int_equal(load_be16(event->payload), LOSS_RING_FULL);
	run.lost += load_be64(event->payload + 6);
	if (tid) {
		writer_of(tid)->gap_allowed = true;
		writer_of(tid)->losses++;
	}
}

static void check_event(const struct event *event)
{
	uint32_t first = load_be32(event->payload);

	assert_true(event->time_ns >= run.last_ns);
	run.last_ns = event->time_ns;
	if (event->type == EVENT_SITE) {
		run.site_known[first] = true;
	} else if (event->type == EVENT_NOTICE) {
		run.notices++;
	} else if (event->type == EVENT_LOST) {
		check_loss(event);
	} else if (event->type == EVENT_NATIVE_THREAD) {
		snprintf(writer_of(first)->name, 16, "%.*s", event->size - 4, event->payload + 4);
	} else if (event->type == EVENT_NATIVE_THREAD_END) {
		assert_false(writer_of(first)->ended);
		writer_of(first)->ended = true;
	} else if (event->type != EVENT_NATIVE_STRETCH && event->type != EVENT_NATIVE_BLOCKED) {
		struct ring_writer *writer = writer_of(first);

		run.read++;
		assert_true(writer->name[0] && !writer->ended);
		assert_true(event->type == EVENT_TEXT ||
			    run.site_known[load_be32(event->payload + 4)]);
		if (event->type == EVENT_MARK)
			writer->signals_read++;
		else
			check_step(writer, event);
	}
}

/* Returns the pause that the source asks for. */
static uint64_t poll_once(bool last)
{
	uint64_t now_ns = clock_now_ns() - run.origin_ns;
	struct source_poll poll = {run.merge, run.origin_ns, now_ns, last, now_ns, NS_PER_S};
	size_t count = 0;

	int result = run.source->poll(run.source, &poll);

	assert_true(!result || (last && result == SOURCE_MORE));
	while (merge_next(run.merge, last && !result ? TIME_NEVER : poll.watermark_ns,
			  &run.batch)) {
		const struct event_batch singles = event_batch_expand(&run.batch, &run.singles);

		event_batch_for_each (event, &singles) {
			assert_true(event->time_ns >= run.watermark_ns);
			check_event(event);
		}
		count += singles.count;
	}
	assert_true(run.last_ns <= clock_now_ns() - run.origin_ns);
	run.watermark_ns = poll.watermark_ns;
	run.largest_poll = max_u64(run.largest_poll, count);
	return result == SOURCE_MORE ? 0 : poll.poll_delay_ns;
}

static void catch_up(void)
{
	do
		usleep(100);
	while (poll_once(false) == 0);
}

static void become(struct ring_writer *writer)
{
	writer->tid = gettid();
	self = writer;
}

static void on_signal(int number UNUSED)
{
	if (self) {
		emit_site(&signal_site, EVTAP_KIND_MARK);
		self->signals++;
	}
}

static void *write_steps(void *writer)
{
	become(writer);
	pthread_setname_np(pthread_self(), "writer");
	for (int i = 0; i < 4 * ROUNDS; i++)
		record_step(writer);
	run.finished++;
	while (!run.stop)
		usleep(1000);
	return NULL;
}

/* Keeps moving the writers between the CPUs, and signalling them. */
static void *harass(void *unused)
{
	cpu_set_t allowed;
	cpu_set_t one;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (unsigned int turn = 0, cpu = 0; run.finished < WRITERS; turn++) {
		pthread_t thread = run.writers[turn % WRITERS].thread;

		do
			cpu = (cpu + 1) % CPU_SETSIZE;
		while (!CPU_ISSET(cpu, &allowed));
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		pthread_kill(thread, SIGUSR1);
		if (turn % 3 == 0)
			pthread_setaffinity_np(thread, sizeof(one), &one);
		if (turn % 5 == 0)
			usleep(20);
	}
	return unused;
}

static void check_sixteen_writers(void)
{
	uint64_t emitted = 0;
	uint64_t signals = 0;
	pthread_t harasser;

	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
	for (int i = 0; i < WRITERS; i++)
		pthread_create(&run.writers[i].thread, NULL, write_steps, &run.writers[i]);
	pthread_create(&harasser, NULL, harass, NULL);
	while (run.finished < WRITERS)
		poll_once(false);
	pthread_join(harasser, NULL);
	catch_up();
	run.stop = true;
	for (int i = 0; i < WRITERS; i++)
		pthread_join(run.writers[i].thread, NULL);
	while (poll_once(true) == 0)
		continue;
	for (struct ring_writer *writer = run.writers; writer < run.writers + WRITERS; writer++) {
		emitted += writer->steps + writer->signals;
		signals += writer->signals;
		assert_true(writer->next_step == writer->steps || writer->gap_allowed);
		assert_true(writer->signals_read == writer->signals || writer->losses);
		assert_string_equal(writer->name, "writer");
	}
	assert_true(signals > 0);
	assert_int_equal(run.read + run.lost, emitted);
}

static void read_plus_lost_is_emitted(void **state UNUSED)
{
	rings.portables = 12;
	check_sixteen_writers();
}

static void read_plus_lost_is_emitted_when_rings_keep_filling(void **state UNUSED)
{
	rings.pool_chunks = 8;
	check_sixteen_writers();
	assert_true(run.lost > 0);
}

static void a_burst_is_kept_and_read_in_small_polls(void **state UNUSED)
{
	become(&run.writers[0]);
	for (int i = 0; i < 500000; i++)
		record_step(self);
	catch_up();
	assert_int_equal(run.read, 500000);
	/* It rests, but only until the sampler is due. */
	assert_in_range(poll_once(false), 5 * NS_PER_MS, 40 * NS_PER_MS);
	for (int i = 0; i < 500000; i++)
		record_step(self);
	while (poll_once(true) == 0)
		continue;
	assert_int_equal(run.read, 1000000);
	assert_in_range(run.largest_poll, 1, 20000);
}

static void a_thread_that_falls_silent_is_named_after_its_last_event(void **state UNUSED)
{
	rings.pool_chunks = 2;
	become(&run.writers[0]);
	for (uint32_t i = 0; i < 3 * CHUNK_SLOTS; i++)
		emit_site(&signal_site, EVTAP_KIND_MARK);
	catch_up();
	catch_up();
	assert_true(self->gap_allowed);
	assert_int_equal(self->losses, 1);
	assert_int_equal(run.read + run.lost, 3 * CHUNK_SLOTS);
}

/* As when the writer is killed, or a signal handler jumps away: at once, or after its first store.
 */
static void a_half_written_entry_is_counted_and_passed(void **state UNUSED)
{
	rings.portables = 1;
	become(&run.writers[0]);
	for (uint64_t lost = 1; lost <= 2; lost++) {
		const uint32_t first = rings.memory->rings[RING_CPUS].head >> 32;

		emit_site(&signal_site, EVTAP_KIND_MARK);

		_Atomic uint64_t *slots = rings.memory->pool[0].slots + first;

		slots[0] =
			lost == 1 ? 0 : entry_make(ENTRY_PENDING, 2, slots[0] >> ENTRY_STAMP_SHIFT);
		slots[1] = lost == 1 ? 0 : slots[1];
		for (int i = 0; i < 100; i++)
			record_step(self);
		while (run.read < self->steps)
			catch_up();
		catch_up();
		assert_int_equal(run.lost, lost);
		assert_int_equal(self->signals_read, 0);
	}
}

static void times_are_those_of_the_monotonic_clock(void **state UNUSED)
{
	become(&run.writers[0]);
	for (int i = 0; i < 40; i++) {
		uint64_t before_ns = clock_now_ns() - run.origin_ns;

		record_step(self);

		uint64_t after_ns = clock_now_ns() - run.origin_ns;

		usleep(i * 50);
		catch_up();
		assert_in_range(run.last_ns, before_ns - NS_PER_US, after_ns + NS_PER_US);
	}
}

static void *write_once(void *writer)
{
	become(writer);
	record_step(writer);
	while (!run.finished)
		usleep(1000);
	pthread_setname_np(pthread_self(), "renamed");
	while (!run.stop)
		usleep(1000);
	return NULL;
}

static void a_thread_is_followed_to_its_end(void **state UNUSED)
{
	struct ring_writer *writer = &run.writers[0];

	pthread_create(&writer->thread, NULL, write_once, writer);
	while (!run.read)
		catch_up();
	run.finished = 1;
	while (strcmp(writer->name, "renamed") != 0)
		catch_up();
	assert_false(writer->ended);
	run.stop = true;
	pthread_join(writer->thread, NULL);
	while (!writer->ended)
		catch_up();
}

static void a_stamp_from_the_future_ends_the_use_of_the_tsc(void **state UNUSED)
{
	become(&run.writers[0]);
	record_step(self);
	rings.memory->pool[0].slots[1] += UINT64_C(1) << (ENTRY_STAMP_SHIFT + 40);
	catch_up();
	assert_false(rings.memory->per_cpu);
	while (self->steps < 100)
		record_step(self);
	catch_up();
	assert_int_equal(run.read, 100);
	assert_int_equal(run.notices, 1);
}

static uint64_t time_of(struct ring_clock *clock, uint64_t ticks)
{
	return ring_clock_convert(clock, entry_make(EVTAP_KIND_MARK, 1, ticks));
}

/* Two ticks a nanosecond, starting just before the stamp's bits wrap. */
static void check_jump(int64_t jump_ticks)
{
	const uint64_t start = (UINT64_C(1) << (64 - ENTRY_STAMP_SHIFT)) - 1000;
	const uint64_t ms = NS_PER_MS;
	struct ring_clock clock;

	ring_clock_init(&clock, (struct clock_sample){start, 0});
	ring_clock_extend(&clock, (struct clock_sample){start + 20 * ms, 10 * ms});
	assert_int_equal(time_of(&clock, start + 8 * ms), 4 * ms);
	ring_clock_advance(&clock, 10 * ms);
	ring_clock_extend(&clock, (struct clock_sample){start + 40 * ms + jump_ticks, 20 * ms});
	assert_int_equal(clock.broken, jump_ticks != 0);
	assert_int_equal(time_of(&clock, start + 24 * ms), 12 * ms);
	assert_in_range(time_of(&clock, start + 38 * ms + jump_ticks), 10 * ms, 20 * ms);
}

static void a_tsc_that_jumps_gives_no_wild_time(void **state UNUSED)
{
	check_jump(0);
	check_jump(-10 * (int64_t)NS_PER_MS);
	check_jump(-3600 * (int64_t)NS_PER_S);
	check_jump(3600 * NS_PER_S);
}

static void times_are_right_after_a_freeze_that_wraps_the_stamps(void **state UNUSED)
{
	const uint64_t day_ns = 86400 * NS_PER_S;
	struct ring_clock clock = ring_clock_identity(0, day_ns);

	assert_int_equal(time_of(&clock, day_ns - 50), day_ns - 50);
	ring_clock_init(&clock, (struct clock_sample){0, 0});
	ring_clock_extend(&clock, (struct clock_sample){2 * day_ns, day_ns});
	assert_int_equal(time_of(&clock, 2 * day_ns - 100), day_ns - 50);
}

static const struct site_copy *interned(const struct evtap_site *site)
{
	static struct site_copy copy;

	site_read(&rings.memory->sites, site_intern(&rings.memory->sites, site), &copy);
	return &copy;
}

static void equal_sites_share_a_number_and_the_excess_shares_one(void **state UNUSED)
{
	struct evtap_site site = SITE("site");
	uint32_t line = site.line;
	uint32_t id = site_intern(&rings.memory->sites, &site);

	for (site.line = 1000; site.line < 1000 + SITE_LIMIT / 2; site.line++)
		assert_int_equal(interned(&site)->line, site.line);
	for (; site.line < 1000 + SITE_LIMIT; site.line++)
		site_intern(&rings.memory->sites, &site);
	assert_string_equal(interned(&site)->strings, "(other sites)");
	site.line = line;
	assert_int_equal(site_intern(&rings.memory->sites, &site), id);
}

static int start(bool per_cpu)
{
	rings.pool_chunks = POOL_CHUNKS;
	rings.portables = 3;
	rings.memory->per_cpu = per_cpu;
	/* As a fork would. */
	memset(rings.memory->rings, 0,
	       offsetof(struct ring_memory, pool) - offsetof(struct ring_memory, rings));
	*rings.identity = 0;
	member_join(MEMBER_FORKED, 0, NULL, 0);
	self = NULL;
	run = (struct ring_test){.origin_ns = clock_now_ns()};
	return merge_create(&run.merge) || event_batch_init(&run.batch, false) ||
	       ring_hub_create_source(NULL, "test", &run.source);
}

static int start_per_cpu(void **state UNUSED)
{
	return start(true);
}

static int start_portable(void **state UNUSED)
{
	return start(false);
}

static int finish(void **state UNUSED)
{
	run.source->destroy(run.source);
	event_batch_finish(&run.batch);
	buffer_finish(&run.singles);
	merge_destroy(run.merge);
	return 0;
}

#define ON_EITHER_RING(start)                                                                      \
	cmocka_unit_test_setup_teardown(read_plus_lost_is_emitted, start, finish),                 \
		cmocka_unit_test_setup_teardown(read_plus_lost_is_emitted_when_rings_keep_filling, \
						start, finish),                                    \
		cmocka_unit_test_setup_teardown(a_burst_is_kept_and_read_in_small_polls, start,    \
						finish),                                           \
		cmocka_unit_test_setup_teardown(                                                   \
			a_thread_that_falls_silent_is_named_after_its_last_event, start, finish),  \
		cmocka_unit_test_setup_teardown(times_are_those_of_the_monotonic_clock, start,     \
						finish)

int main(void)
{
	const struct CMUnitTest per_cpu[] = {
		ON_EITHER_RING(start_per_cpu),
		cmocka_unit_test_setup_teardown(a_stamp_from_the_future_ends_the_use_of_the_tsc,
						start_per_cpu, finish),
	};
	const struct CMUnitTest portable[] = {
		ON_EITHER_RING(start_portable),
		cmocka_unit_test_setup_teardown(a_thread_is_followed_to_its_end, start_portable,
						finish),
		cmocka_unit_test_setup_teardown(a_half_written_entry_is_counted_and_passed,
						start_portable, finish),
		cmocka_unit_test(a_tsc_that_jumps_gives_no_wild_time),
		cmocka_unit_test(times_are_right_after_a_freeze_that_wraps_the_stamps),
		cmocka_unit_test(equal_sites_share_a_number_and_the_excess_shares_one),
	};

	if (rings_make_private(ring_memory_plan_chunks()))
		return 1;

	const bool has_per_cpu = rings.has_rseq && rings.memory->per_cpu;

	if (!has_per_cpu)
		print_message("skipping the per-CPU rings: no rseq, or no reliable TSC\n");

	int failed = has_per_cpu ? cmocka_run_group_tests(per_cpu, NULL, NULL) : 0;

	return failed + cmocka_run_group_tests(portable, NULL, NULL);
}
