#include "collector/probes/matcher.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "eventlog/system_calls.h"

#define OPEN_MAX 4096

struct opening {
	uint32_t site, named_site; /* the probe's, and the one that its events have */
	enum probe_kind kind;      /* of its start */
	uint64_t stack, return_address;
	uint64_t start_ns, cost_before_ns; /* the latter is the thread's `cost_ns` at the start */
};

struct probed_thread {
	uint32_t id;
	enum thread_state state;
	char comm[PROBE_COMM_SIZE];
	uint64_t cost_ns;                           /* of all the probes that it has hit */
	struct buffer open;                         /* of struct opening, oldest first */
	struct read_value values[PROBE_VALUES_MAX]; /* for its next hit */
};

static void emit(struct matcher *matcher, struct payload payload)
{
	if (!matcher->err)
		matcher->err = stream_add(matcher->stream, matcher->now_ns, payload);
}

void matcher_add_notice(struct matcher *matcher, const char *text)
{
	emit(matcher, PAYLOAD(notice, strview_of(text)));
}

static struct strview comm_text(const char *comm)
{
	return (struct strview){comm, strnlen(comm, PROBE_COMM_SIZE)};
}

static void tell_state(struct matcher *matcher, struct probed_thread *thread,
		       struct native_state_fields change)
{
	if (thread->state != change.state)
		emit(matcher, payload_of_native_state(change));
	thread->state = change.state;
}

static void set_state(struct matcher *matcher, struct probed_thread *thread,
		      enum thread_state state)
{
	tell_state(matcher, thread, (struct native_state_fields){thread->id, state});
}

/* A server's processes tend to share one name, so a waker of another process goes by its pid too.
 */
static void wake(struct matcher *matcher, struct probed_thread *thread,
		 const struct probe_record *record)
{
	const enum probe_kind how = probe_kind_of(record->cookie);
	const uint32_t process = record->cookie >> PROBE_WAKER_SHIFT;
	const uint8_t stop_status = how == PROBE_WOKEN            ? 0
				    : how == PROBE_WOKEN_BY_TIMER ? STOP_DELAY
								  : STOP_READ;
	struct strview name = comm_text(record->waker ? record->comm : "");
	char text[PROBE_COMM_SIZE + 24];

	if (process)
		name = (struct strview){text, snprintf(text, sizeof(text), "%.*s (pid %u)",
						       (int)name.size, name.bytes, process)};
	tell_state(matcher, thread,
		   (struct native_state_fields){thread->id, THREAD_RUNNABLE, stop_status,
						record->waker, name});
}

static void set_name(struct matcher *matcher, struct probed_thread *thread, const char *comm)
{
	if (!strncmp(thread->comm, comm, PROBE_COMM_SIZE))
		return;
	memcpy(thread->comm, comm, PROBE_COMM_SIZE);
	emit(matcher, PAYLOAD(native_thread, thread->id, comm_text(comm)));
}

static void forget_values(struct probed_thread *thread)
{
	for (size_t i = 0; i < PROBE_VALUES_MAX; i++) {
		free((void *)thread->values[i].text.bytes);
		thread->values[i] = (struct read_value){0};
	}
}

static void keep_value(struct probed_thread *thread, const struct probe_record *record)
{
	struct read_value *value = &thread->values[probe_site_of(record->cookie)];

	free((void *)value->text.bytes);
	*value = (struct read_value){
		record->form, record->number, {record->text, record->text ? record->number : 0}};
}

static void make_title(struct matcher *matcher, const struct probed_thread *thread, uint32_t site,
		       struct span_title *title)
{
	title->site = site;
	title->detail_size = 0;
	if (!matcher->err)
		matcher->err =
			naming_make_title(&matcher->naming, &matcher->sites[site], thread->values,
					  matcher->stream, matcher->now_ns, title);
}

static void thread_destroy(struct probed_thread *thread)
{
	forget_values(thread);
	buffer_finish(&thread->open);
	free(thread);
}

static void end_thread(struct matcher *matcher, struct probed_thread *thread)
{
	emit(matcher, PAYLOAD(native_thread_end, thread->id));
	map_remove(&matcher->threads, thread->id);
	thread_destroy(thread);
}

static void lose_spans(struct matcher *matcher, struct probed_thread *thread)
{
	if (thread->open.size)
		emit(matcher, PAYLOAD(lost, LOSS_RING_FULL, thread->id));
	thread->open.size = 0;
}

static void close_span(struct matcher *matcher, struct probed_thread *thread,
		       struct opening *opening, bool abandoned)
{
	emit(matcher, abandoned ? PAYLOAD(span_abandon, thread->id, opening->named_site)
				: PAYLOAD(span_end, thread->id, opening->named_site));
	thread->open.size -= sizeof(*opening);
	memmove(opening, opening + 1, thread->open.bytes + thread->open.size - (uint8_t *)opening);
}

/*
 * Whether an open span will never see its end. The stack grows down, so a call whose return address
 * lies below the stack pointer was left by an exception or a longjmp. So was a call whose return
 * address has changed, unless the kernel changed it. A START probe that fires again, no deeper in
 * the stack, replaces the open span.
 */
static bool is_over(const struct opening *opening, const struct probe_record *record,
		    bool is_swapped)
{
	enum probe_kind kind = probe_kind_of(record->cookie);
	bool starts_again = opening->site == probe_site_of(record->cookie) && opening->kind == kind;

	if (opening->kind == PROBE_START)
		return starts_again && opening->stack <= record->stack;
	if (opening->stack != record->stack || kind < PROBE_ENTER)
		return opening->stack < record->stack;
	return (!is_swapped && opening->return_address != record->return_address) ||
	       (starts_again && kind != PROBE_ENTER_LOOP);
}

static bool is_ended(const struct opening *opening, const struct probe_record *record)
{
	enum probe_kind kind = probe_kind_of(record->cookie);

	if (opening->site != probe_site_of(record->cookie))
		return false;
	return kind == PROBE_DONE || kind == PROBE_ABORT ||
	       (kind >= PROBE_LEAVE && opening->stack == record->stack);
}

/*
 * A span holds the later part of its first hit and the earlier part of its last one, which add up
 * to about one hit. It also holds every hit between them.
 */
static void tally_span(struct matcher *matcher, uint32_t site, uint64_t start_ns, uint64_t hits_ns,
		       enum probe_kind end)
{
	struct site_tally *tally = &matcher->tallies[site];
	uint64_t length_ns = matcher->now_ns - start_ns;
	uint64_t cost_ns = min_u64(hits_ns, length_ns);

	tally->spans++;
	tally->total_ns += length_ns;
	tally->cost_ns += cost_ns;
	tally->costly_spans += cost_is_large(cost_ns, length_ns);
	tally->has_tail_call |= end == PROBE_TAIL_CALL;
}

static uint64_t cost_of(const struct matcher *matcher, const struct probe_record *record)
{
	return record->cookie & PROBE_IS_STEPPED ? matcher->cost.stepped_ns
						 : matcher->cost.emulated_ns;
}

static void close_pair(struct matcher *matcher, struct open_pair *pair, uint32_t thread,
		       bool abandoned)
{
	emit(matcher,
	     PAYLOAD(request_end, thread, pair->id, .flags = abandoned ? REQUEST_ABANDONED : 0));
	pairs_remove(&matcher->pairs, pair);
}

/* Those of one process, or of all for 0. */
static void abandon_pairs(struct matcher *matcher, uint32_t process)
{
	for (struct open_pair *pair = pairs_next(&matcher->pairs, NULL), *next; pair; pair = next) {
		next = pairs_next(&matcher->pairs, pair);
		if (!process || pair->key.process == process)
			close_pair(matcher, pair, pair->thread, true);
	}
}

/* A start that comes again for the same value replaces the open span. */
static void on_paired_probe(struct matcher *matcher, struct probed_thread *thread,
			    const struct probe_record *record)
{
	const enum probe_kind kind = probe_kind_of(record->cookie);
	const struct pair_key key = {record->process, probe_site_of(record->cookie), record->key};
	struct open_pair *pair = pairs_find(&matcher->pairs, key);
	struct span_title title;

	thread->cost_ns += cost_of(matcher, record);
	set_state(matcher, thread, THREAD_RUNNING);
	if (pair && kind == PROBE_DONE)
		tally_span(matcher, key.site, pair->start_ns, cost_of(matcher, record), kind);
	if (pair)
		close_pair(matcher, pair, thread->id, kind != PROBE_DONE);
	if (kind != PROBE_START)
		return;
	if (matcher->pairs.count == OPEN_REQUESTS_MAX)
		close_pair(matcher, pairs_next(&matcher->pairs, NULL), thread->id, true);
	if (!(pair = pairs_add(&matcher->pairs, key))) {
		matcher->err = -ENOMEM;
		return;
	}
	pair->thread = thread->id;
	pair->start_ns = matcher->now_ns;
	make_title(matcher, thread, key.site, &title);
	emit(matcher, PAYLOAD(request_begin, thread->id, title.site, pair->id,
			      .detail = {title.detail, title.detail_size}));
}

static void on_probe(struct matcher *matcher, struct probed_thread *thread,
		     const struct probe_record *record)
{
	enum probe_kind kind = probe_kind_of(record->cookie);
	struct opening fresh = {probe_site_of(record->cookie),
				0,
				kind,
				record->stack,
				record->return_address,
				matcher->now_ns,
				thread->cost_ns};
	struct span_title title;
	bool is_swapped = false;

	if (kind != PROBE_UNWOUND)
		thread->cost_ns += cost_of(matcher, record);
	set_state(matcher, thread, THREAD_RUNNING);
	for (size_t i = BUFFER_COUNT(&thread->open, struct opening); i--;) {
		struct opening *opening = &BUFFER_ITEMS(&thread->open, struct opening)[i];

		is_swapped |=
			opening->kind == PROBE_ENTER_SWAPPED && opening->stack == record->stack;
		if (is_over(opening, record, is_swapped)) {
			matcher->tallies[opening->site].has_unwound |=
				probe_is_entry(opening->kind);
			close_span(matcher, thread, opening, true);
		} else if (is_ended(opening, record)) {
			if (kind != PROBE_ABORT)
				tally_span(matcher, opening->site, opening->start_ns,
					   fresh.cost_before_ns - opening->cost_before_ns, kind);
			close_span(matcher, thread, opening, kind == PROBE_ABORT);
			return;
		} else if (probe_is_entry(opening->kind) && opening->site == fresh.site) {
			if (kind == PROBE_ENTER_LOOP && opening->stack == record->stack)
				return;
			break; /* a caller of this call, so the older spans are still open */
		}
	}
	if (kind != PROBE_START && !probe_is_entry(kind))
		return;
	if (BUFFER_COUNT(&thread->open, struct opening) == OPEN_MAX)
		lose_spans(matcher, thread);
	make_title(matcher, thread, fresh.site, &title);
	fresh.named_site = title.site;
	if (!buffer_append(&thread->open, &fresh, sizeof(fresh)))
		matcher->err = -ENOMEM;
	emit(matcher, PAYLOAD(span_begin, thread->id, title.site));
	for (size_t at = 0; at < title.detail_size; at += strlen(title.detail + at) + 1)
		emit(matcher, PAYLOAD(text, thread->id, strview_of(title.detail + at)));
}

static struct probed_thread *get_thread(struct matcher *matcher, uint32_t id)
{
	struct probed_thread *thread = map_get(&matcher->threads, id);

	if (thread)
		return thread;
	thread = malloc(sizeof(*thread));
	if (!thread || !map_put(&matcher->threads, id, thread)) {
		free(thread);
		matcher->err = -ENOMEM;
		return NULL;
	}
	*thread = (struct probed_thread){id, THREAD_UNKNOWN};
	return thread;
}

void matcher_take(struct matcher *matcher, const struct probe_record *record)
{
	struct probed_thread *thread = get_thread(matcher, record->thread);

	if (!thread) {
		if (probe_kind_of(record->cookie) == PROBE_VALUE)
			free(record->text);
		return;
	}
	switch (probe_kind_of(record->cookie)) {
	case PROBE_ON_CPU:
		set_name(matcher, thread, record->comm);
		set_state(matcher, thread, THREAD_RUNNING);
		break;
	case PROBE_PREEMPTED:
		set_state(matcher, thread, THREAD_RUNNABLE);
		break;
	case PROBE_ASLEEP:
		tell_state(matcher, thread,
			   (struct native_state_fields){thread->id, THREAD_BLOCKED,
							system_call_status(record->system_call)});
		break;
	case PROBE_WOKEN ... PROBE_WOKEN_BY_DEVICE:
		if (thread->state == THREAD_BLOCKED)
			wake(matcher, thread, record);
		break;
	case PROBE_THREAD_END:
		set_name(matcher, thread, record->comm);
		if (thread->id == record->process)
			abandon_pairs(matcher, record->process);
		end_thread(matcher, thread);
		break;
	case PROBE_VALUE:
		keep_value(thread, record);
		break;
	case PROBE_UNWOUND:
		on_probe(matcher, thread, record);
		break;
	default:
		if (matcher->sites[probe_site_of(record->cookie)].values.is_paired)
			on_paired_probe(matcher, thread, record);
		else
			on_probe(matcher, thread, record);
		if (record->cookie >> PROBE_PLAN_SHIFT)
			forget_values(thread);
	}
}

void matcher_lose(struct matcher *matcher, uint64_t count)
{
	struct probed_thread *thread;
	struct buffer gone = {0};

	emit(matcher, PAYLOAD(lost, LOSS_RING_FULL, .events = count));
	abandon_pairs(matcher, 0);
	for (size_t at = 0; (thread = map_next(&matcher->threads, &at));) {
		lose_spans(matcher, thread);
		forget_values(thread);
		set_state(matcher, thread, THREAD_UNKNOWN);
		/* Its end may be among what was lost. */
		if (kill((pid_t)thread->id, 0) && errno == ESRCH)
			buffer_append(&gone, &thread, sizeof(struct probed_thread *));
	}
	for (size_t i = 0; i < BUFFER_COUNT(&gone, struct probed_thread *); i++)
		end_thread(matcher, BUFFER_ITEMS(&gone, struct probed_thread *)[i]);
	buffer_finish(&gone);
}

void matcher_finish(struct matcher *matcher)
{
	struct probed_thread *thread;

	for (size_t at = 0; (thread = map_next(&matcher->threads, &at));)
		thread_destroy(thread);
	map_finish(&matcher->threads);
	pairs_finish(&matcher->pairs);
	naming_finish(&matcher->naming);
}
