#include "cli/export/sender.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <urcu/list.h>

#include "base/bell.h"
#include "base/clock.h"
#include "base/map.h"
#include "base/thread.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/export/http.h"

/* The manual states these. */
#define QUEUE_BYTES (8 << 20)
#define LINGER_NS NS_PER_S /* a request waits so long for more spans */
#define HURRY_NS (3 * NS_PER_S)
#define BACKOFF_FIRST_NS (250 * NS_PER_MS)
#define BACKOFF_MAX_NS (16 * NS_PER_S)
#define REPEAT_NS (60 * NS_PER_S) /* between two messages of one kind */

/* Two requests, end to end, are one request with the spans of both. */
struct queued_request {
	struct cds_list_head link;
	struct buffer bytes;
	uint64_t spans, due_ns;
};

struct sender {
	struct sender_opts opts;
	struct otlp_http *http;
	struct thread thread;
	struct bell bell; /* wakes that thread */
	_Atomic uint64_t deadline_ns, sent, dropped[DROP_CAUSES];

	pthread_mutex_t lock; /* guards the changes of these */
	pthread_cond_t has_room;
	struct cds_list_head queue;
	_Atomic size_t queued_bytes; /* with the request that is being posted */
	atomic_bool is_closing, has_given_up;

	/* The thread's own. */
	uint64_t not_before_ns, backoff_ns;
	uint64_t quiet_until_ns[POST_REFUSED + 1];

	/* The main thread's. */
	uint64_t reported, next_report_ns;
};

size_t sender_request_bytes(const struct sender *sender)
{
	return sender->opts.request_bytes;
}

bool sender_is_behind(const struct sender *sender)
{
	return sender->queued_bytes > QUEUE_BYTES / 2;
}

void sender_count_dropped(struct sender *sender, enum drop_cause cause, uint64_t spans)
{
	sender->dropped[cause] += spans;
}

static int enqueue(struct sender *sender, const struct buffer *request, uint64_t spans)
{
	const bool is_empty = cds_list_empty(&sender->queue);
	struct queued_request *last =
		is_empty ? NULL : container_of(sender->queue.prev, struct queued_request, link);

	if (is_empty || last->bytes.size + request->size > sender->opts.request_bytes) {
		if (!is_empty)
			last->due_ns = 0;
		if (!(last = calloc(1, sizeof(*last))))
			return -ENOMEM;
		last->due_ns = clock_now_ns() + LINGER_NS;
		cds_list_add_tail(&last->link, &sender->queue);
		bell_ring(&sender->bell);
	}
	if (!buffer_append(&last->bytes, request->bytes, request->size))
		return -ENOMEM;
	last->spans += spans;
	sender->queued_bytes += request->size;
	return 0;
}

int sender_add(struct sender *sender, const struct buffer *request, uint64_t spans, bool may_wait)
{
	int err = 0;

	pthread_mutex_lock(&sender->lock);
	while (may_wait && sender_is_behind(sender) && !sender->has_given_up)
		pthread_cond_wait(&sender->has_room, &sender->lock);
	if (may_wait && sender->has_given_up) {
		sender_count_dropped(sender, DROPPED_UNDELIVERED, spans);
		err = -ECANCELED;
	} else if (sender->queued_bytes + request->size > QUEUE_BYTES) {
		sender_count_dropped(sender, DROPPED_BACKLOG, spans);
	} else {
		err = enqueue(sender, request, spans);
	}
	pthread_mutex_unlock(&sender->lock);
	return err;
}

/* NULL once the sender is closing and the queue is empty. */
static struct queued_request *await_request(struct sender *sender)
{
	for (;;) {
		pthread_mutex_lock(&sender->lock);

		const bool is_closing = sender->is_closing;
		struct queued_request *first =
			cds_list_empty(&sender->queue)
				? NULL
				: container_of(sender->queue.next, struct queued_request, link);
		const uint64_t due_ns = is_closing ? 0 : first ? first->due_ns : TIME_NEVER;
		const bool is_due = due_ns <= clock_now_ns();

		if (first && is_due)
			cds_list_del(&first->link);
		pthread_mutex_unlock(&sender->lock);
		if (is_due)
			return first;
		bell_wait(&sender->bell, due_ns);
	}
}

/* False if the deadline comes first. */
static bool await_turn(struct sender *sender)
{
	while (sender->not_before_ns < sender->deadline_ns &&
	       clock_now_ns() < sender->not_before_ns)
		bell_wait(&sender->bell, sender->not_before_ns);
	return max_u64(clock_now_ns(), sender->not_before_ns) < sender->deadline_ns;
}

static void tell(struct sender *sender, const struct post_outcome *outcome)
{
	uint64_t *quiet_until_ns = &sender->quiet_until_ns[outcome->result];

	if (!*outcome->message || clock_now_ns() < *quiet_until_ns)
		return;
	*quiet_until_ns = clock_now_ns() + REPEAT_NS;
	complain("%s %s%s", url_origin(sender->opts.settings->url).text, outcome->message,
		 outcome->result == POST_TRY_AGAIN && sender->deadline_ns == TIME_NEVER
			 ? "; trying again"
			 : "");
}

/* From half of the delay to all of it, so that many senders do not return at one moment. */
static void back_off(struct sender *sender, uint64_t least_ns)
{
	const uint64_t now_ns = clock_now_ns();

	sender->backoff_ns = min_u64(2 * sender->backoff_ns ?: BACKOFF_FIRST_NS, BACKOFF_MAX_NS);
	sender->not_before_ns =
		now_ns +
		max_u64(least_ns, sender->backoff_ns - hash_mix(now_ns) % (sender->backoff_ns / 2));
}

/* Returns whether the receiver has answered for good. */
static bool deliver(struct sender *sender, const struct queued_request *request)
{
	uint64_t since_ns = clock_now_ns();

	while (await_turn(sender)) {
		const struct post_outcome outcome = otlp_http_post(sender->http, &request->bytes);

		tell(sender, &outcome);
		if (outcome.result != POST_TRY_AGAIN) {
			const uint64_t rejected =
				outcome.result == POST_REFUSED
					? request->spans
					: min_u64(outcome.rejected, request->spans);

			sender->sent += request->spans - rejected;
			sender_count_dropped(sender, DROPPED_REJECTED, rejected);
			sender->backoff_ns = 0;
			return true;
		}
		back_off(sender, outcome.retry_after_ns);
		/* A receiver that says when to come back is only busy. */
		if (outcome.retry_after_ns)
			since_ns = sender->not_before_ns;
		else if (clock_now_ns() >= since_ns + sender->opts.retry_ns ||
			 (sender->has_given_up && sender->is_closing))
			break;
	}
	return false;
}

static void post_all(void *context)
{
	struct sender *sender = context;

	for (struct queued_request *request; (request = await_request(sender)); free(request)) {
		const bool is_answered = deliver(sender, request);

		/* At the end, the rest of the queue does not wait for the same receiver. */
		if (!is_answered && sender->is_closing)
			sender->deadline_ns = 0;
		if (!is_answered)
			sender_count_dropped(sender, DROPPED_UNDELIVERED, request->spans);
		pthread_mutex_lock(&sender->lock);
		sender->has_given_up = !is_answered;
		sender->queued_bytes -= request->bytes.size;
		pthread_cond_broadcast(&sender->has_room);
		pthread_mutex_unlock(&sender->lock);
		buffer_finish(&request->bytes);
	}
}

int sender_create(const struct sender_opts *opts, struct sender **out)
{
	struct sender *sender = *out = malloc(sizeof(*sender));

	if (!sender)
		return complain("out of memory");
	*sender =
		(struct sender){*opts, .deadline_ns = TIME_NEVER, .lock = PTHREAD_MUTEX_INITIALIZER,
				.has_room = PTHREAD_COND_INITIALIZER};
	CDS_INIT_LIST_HEAD(&sender->queue);
	if (otlp_http_create(opts->settings, &sender->deadline_ns, &sender->http))
		return STATUS_FAILED;

	const int err = thread_start(&sender->thread, "evtap-send", post_all, sender);

	return err ? complain("cannot start a thread: %s", strerror(-err)) : STATUS_DONE;
}

void sender_hurry(struct sender *sender)
{
	if (sender->deadline_ns == TIME_NEVER)
		sender->deadline_ns = clock_now_ns() + HURRY_NS;
	bell_ring(&sender->bell);
}

static uint64_t count_dropped(const struct sender *sender)
{
	uint64_t spans = 0;

	for (size_t i = 0; i < DROP_CAUSES; i++)
		spans += sender->dropped[i];
	return spans;
}

static void print_counts(const struct sender *sender)
{
	static const char *const causes[DROP_CAUSES] = {
		[DROPPED_INNER] = "over the limit on inner spans in one trace",
		[DROPPED_BACKLOG] = "because the receiver was too slow",
		[DROPPED_REJECTED] = "that the receiver rejected",
		[DROPPED_UNDELIVERED] = "that could not be delivered",
	};
	char text[512] = "";

	for (size_t i = 0, used = 0; i < DROP_CAUSES; i++) {
		if (sender->dropped[i])
			used += snprintf(text + used, sizeof(text) - used, "%s %s %s",
					 used ? "," : "; dropped",
					 units_exact(sender->dropped[i]).text, causes[i]);
	}
	complain("sent %s span%s to %s%s", units_exact(sender->sent).text,
		 sender->sent == 1 ? "" : "s", url_origin(sender->opts.settings->url).text, text);
}

void sender_report_drops(struct sender *sender)
{
	if (count_dropped(sender) == sender->reported || clock_now_ns() < sender->next_report_ns)
		return;
	sender->reported = count_dropped(sender);
	sender->next_report_ns = clock_now_ns() + REPEAT_NS;
	print_counts(sender);
}

static void drain(struct sender *sender)
{
	sender->is_closing = true;
	bell_ring(&sender->bell);
	thread_join(&sender->thread);
}

int sender_close(struct sender *sender)
{
	drain(sender);
	print_counts(sender);
	if (!sender->dropped[DROPPED_BACKLOG] && !sender->dropped[DROPPED_REJECTED] &&
	    !sender->dropped[DROPPED_UNDELIVERED])
		return STATUS_DONE;
	return sender->sent ? STATUS_PARTIAL : STATUS_FAILED;
}

void sender_destroy(struct sender *sender)
{
	if (!sender)
		return;
	drain(sender);
	otlp_http_destroy(sender->http);
	free(sender);
}
