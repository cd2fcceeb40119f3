#include "collector/rings/sampler.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"

#define PERIOD_LEAST_NS (5 * NS_PER_MS)
#define PERIOD_MOST_NS (60 * NS_PER_S)
#define NS_PER_READING NS_PER_MS /* with more threads than this allows, the period grows */
#define PACE_WINDOW_NS (100 * NS_PER_MS)

/* These keep one poll short. */
#define ROUND_READINGS 32
#define ROUND_THREADS 512

/* A thread that stays as it is gets its next reading after this share of that time. */
#define THREAD_PATIENCE 32
#define THREAD_GAP_MOST_NS NS_PER_S
#define POLL_PATIENCE 8 /* likewise for the next poll, after a process's last event */

struct pending_event {
	uint64_t time_ns;
	uint32_t tid;
	uint32_t place;         /* in the list, which decides between equal times */
	struct stretch stretch; /* an EVENT_NATIVE_BLOCKED has only `from_ns` and `blocked_ns` */
	uint16_t type;
	uint8_t status;
	bool wait_goes_on;
};

/* The merge has let earlier times go, so an event may tell of time that has passed. */
static void add(struct sampler *sampler, struct pending_event event)
{
	event.time_ns = max_u64(event.stretch.from_ns, sampler->watermark_ns);
	buffer_append(&sampler->pending, &event, sizeof(event));
}

static void add_stretch(struct sampler *sampler, uint32_t tid, struct stretch stretch,
			bool wait_goes_on)
{
	add(sampler, (struct pending_event){.tid = tid,
					    .stretch = stretch,
					    .type = EVENT_NATIVE_STRETCH,
					    .wait_goes_on = wait_goes_on});
}

static void add_block(struct sampler *sampler, struct native_thread *thread, uint64_t from_ns)
{
	const uint64_t late_ns = max_u64(from_ns, sampler->watermark_ns) - from_ns;

	if (late_ns)
		add_stretch(sampler, thread->tid,
			    (struct stretch){from_ns, from_ns + late_ns, .blocked_ns = late_ns},
			    true);
	add(sampler, (struct pending_event){
			     .tid = thread->tid,
			     .stretch = {from_ns, .blocked_ns = thread->earlier_wait_ns + late_ns},
			     .type = EVENT_NATIVE_BLOCKED,
			     .status = thread->wait_status});
	thread->blocked_ns = from_ns;
}

/* Tells what the thread did since its last reading. `status` is that of its wait, if it has one. */
static void compare(struct sampler *sampler, struct native_thread *thread,
		    struct task_counts counts, uint8_t status, uint64_t now_ns)
{
	/* A call such as fsync() blocks many times. That is one wait. */
	const bool wait_goes_on = task_is_blocked(&thread->reading.counts) && status &&
				  status == thread->wait_status && !thread->heard.first_ns;
	struct stretch stretches[2];

	stretches_between(&thread->reading, counts, now_ns, thread->heard, stretches);
	if (stretches[0].runnable_ns)
		add_stretch(sampler, thread->tid, stretches[0], wait_goes_on);
	add_stretch(sampler, thread->tid, stretches[1], wait_goes_on);
	thread->earlier_wait_ns = wait_goes_on
					  ? thread->earlier_wait_ns + stretches[0].from_ns -
						    thread->blocked_ns + stretches[1].blocked_ns
					  : 0;
	thread->wait_status = status;
	if (task_is_blocked(&counts))
		add_block(sampler, thread, stretches[1].until_ns);
}

static void read_thread(struct sampler *sampler, struct task_files *files, pid_t pid,
			struct native_thread *thread, uint64_t origin_ns)
{
	const struct task_counts *before = &thread->reading.counts;
	const bool is_first = !thread->reading.time_ns;
	struct task_counts counts;

	if (!task_read_counts(files, pid, thread->tid, &counts))
		return;

	const uint64_t now_ns = clock_now_ns() - origin_ns;
	const bool is_blocked = task_is_blocked(&counts);

	if (is_blocked && counts.state == before->state && counts.blocks == before->blocks &&
	    !thread->heard.first_ns) {
		thread->reading.time_ns = now_ns;
		return;
	}

	const uint8_t status = is_blocked ? task_read_wait(files, pid, thread->tid, counts.state,
							   &sampler->may_read_calls)
					  : 0;

	if (is_first || is_blocked != task_is_blocked(before))
		thread->changed_ns = now_ns;
	if (!is_first) {
		compare(sampler, thread, counts, status, now_ns);
		return;
	}
	thread->reading = (struct thread_reading){now_ns, counts};
	thread->wait_status = status;
	if (is_blocked)
		add_block(sampler, thread, now_ns);
}

static bool is_due(struct native_thread *thread, uint64_t period_ns, uint64_t now_ns)
{
	thread->changed_ns = max_u64(thread->changed_ns, thread->heard.last_ns);
	if (!thread->changed_ns) /* it has not been heard */
		return false;

	const uint64_t steady_ns = now_ns - min_u64(now_ns, thread->changed_ns);

	/* Rounds are not evenly spaced, so one that comes a little early will do. */
	return now_ns + PERIOD_LEAST_NS / 2 >=
	       thread->tried_ns +
		       max_u64(period_ns, min_u64(steady_ns / THREAD_PATIENCE, THREAD_GAP_MOST_NS));
}

static void adjust_pace(struct sampling_pace *pace, uint64_t clock_ns)
{
	const uint64_t passed_ns = clock_ns - min_u64(clock_ns, pace->since_ns);

	if (passed_ns < PACE_WINDOW_NS)
		return;
	if (pace->readings * NS_PER_READING > passed_ns)
		pace->period_ns += pace->period_ns / 2;
	else if (2 * pace->readings * NS_PER_READING < passed_ns)
		pace->period_ns -= pace->period_ns / 3;
	pace->period_ns = min_u64(max_u64(pace->period_ns, PERIOD_LEAST_NS), PERIOD_MOST_NS);
	pace->since_ns = clock_ns;
	pace->readings = 0;
	task_files_close_idle(&pace->files);
}

static void read_round(struct sampler *sampler, struct sampling_pace *pace,
		       struct native_threads *threads, const struct source_poll *poll)
{
	struct native_thread **all = BUFFER_ITEMS(&threads->by_age, struct native_thread *);
	const size_t count = BUFFER_COUNT(&threads->by_age, struct native_thread *);
	size_t readings = 0;

	if (!sampler->has_started)
		sampler->may_read_calls = task_may_read_calls(threads->pid);
	sampler->has_started = true;
	adjust_pace(pace, poll->origin_ns + poll->now_ns);
	for (size_t i = 0; i < min_u64(count, ROUND_THREADS) && readings < ROUND_READINGS; i++) {
		struct native_thread *thread = all[sampler->next_thread++ % count];

		sampler->heard_ns = max_u64(sampler->heard_ns, thread->heard.last_ns);
		if (!is_due(thread, pace->period_ns, poll->now_ns))
			continue;
		read_thread(sampler, &pace->files, threads->pid, thread, poll->origin_ns);
		thread->tried_ns = poll->now_ns;
		thread->heard = (struct heard){0};
		readings++;
	}
	pace->readings += readings;
	sampler->round_due_ns = poll->now_ns + PERIOD_LEAST_NS;
}

static int compare_pending(const void *left, const void *right)
{
	const struct pending_event *a = left, *b = right;

	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return a->place < b->place ? -1 : 1;
}

static struct payload payload_of_pending(const struct pending_event *event)
{
	const struct stretch *stretch = &event->stretch;

	if (event->type == EVENT_NATIVE_BLOCKED)
		return PAYLOAD(native_blocked, event->tid, event->status, stretch->blocked_ns);
	return PAYLOAD(native_stretch, event->tid, event->wait_goes_on,
		       event->time_ns - stretch->from_ns, stretch->until_ns - stretch->from_ns,
		       stretch->run_ns, stretch->runnable_ns, stretch->blocked_ns);
}

/* Adds the events before that time to the stream, in order. */
static int release(struct sampler *sampler, struct stream *stream, uint64_t until_ns)
{
	struct pending_event *events = BUFFER_ITEMS(&sampler->pending, struct pending_event);
	const size_t count = BUFFER_COUNT(&sampler->pending, struct pending_event);
	int err = sampler->pending.failed ? -ENOMEM : 0;
	size_t done = 0;

	sampler->watermark_ns = max_u64(sampler->watermark_ns, until_ns);
	if (!count)
		return err;
	for (size_t i = 0; i < count; i++)
		events[i].place = i;
	qsort(events, count, sizeof(*events), compare_pending);
	for (; !err && done < count && events[done].time_ns < until_ns; done++)
		err = stream_add(stream, events[done].time_ns, payload_of_pending(&events[done]));
	buffer_drop_front(&sampler->pending, done * sizeof(*events));
	return err;
}

int sampler_poll(struct sampler *sampler, struct sampling_pace *pace,
		 struct native_threads *threads, struct stream *stream, struct source_poll *poll,
		 uint64_t read_ns)
{
	if (!threads->pid || !threads->by_age.size)
		return release(sampler, stream, min_u64(read_ns, poll->now_ns));
	if (poll->now_ns >= sampler->round_due_ns)
		read_round(sampler, pace, threads, poll);

	const uint64_t silent_ns = poll->now_ns - min_u64(poll->now_ns, sampler->heard_ns);

	poll->poll_delay_ns =
		min_u64(poll->poll_delay_ns, max_u64(pace->period_ns, silent_ns / POLL_PATIENCE));
	return release(sampler, stream, min_u64(read_ns, poll->now_ns));
}

void sampler_reset(struct sampler *sampler, struct native_threads *threads)
{
	struct native_thread **all = BUFFER_ITEMS(&threads->by_age, struct native_thread *);

	sampler->pending.size = 0;
	for (size_t i = 0; i < BUFFER_COUNT(&threads->by_age, struct native_thread *); i++) {
		all[i]->reading = (struct thread_reading){0};
		all[i]->earlier_wait_ns = 0;
	}
}

void sampler_finish(struct sampler *sampler)
{
	buffer_finish(&sampler->pending);
}
