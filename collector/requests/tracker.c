#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/proc.h"
#include "base/text.h"
#include "collector/requests/exchange.h"

#define DETAIL_BYTES_MAX 199
#define RING_CHECK_NS (200 * NS_PER_MS)

static uint32_t take_id(struct request_tracker *tracker)
{
	const uint32_t id = tracker->first_free;
	const size_t count = BUFFER_COUNT(&tracker->exchanges, struct exchange);

	if (likely(id)) {
		tracker->first_free = exchange_at(tracker, id)->next;
		return id;
	}
	return count < OPEN_REQUESTS_MAX &&
			       buffer_append(&tracker->exchanges, NULL, sizeof(struct exchange))
		       ? count + 1
		       : 0;
}

struct outgoing *exchange_begin(struct request_tracker *tracker, const struct taken_note *taken)
{
	const struct traffic_note *note = &taken->note;
	struct peer *peer = taken->peer;
	const uint32_t id = take_id(tracker);
	struct outgoing *event =
		id ? outbox_add(&tracker->outbox, EVENT_REQUEST_BEGIN, taken->time_ns) : NULL;

	if (!event) {
		tracker->dropped++;
		return NULL;
	}

	struct exchange *exchange = exchange_at(tracker, id);
	const bool has_started = peer && peer->started_ns && peer->started_number == note->number;

	*exchange = (struct exchange){
		.serial = ++tracker->serial ?: ++tracker->serial,
		.number = note->number,
		.flags = note->flags,
		.start_ns = has_started ? peer->started_ns : taken->time_ns,
		.begin = outbox_latest(&tracker->outbox),
	};
	event->begin = (struct request_begin_fields){
		.thread = taken->tid,
		.id = id,
		.haskell_thread = note->haskell_thread,
		.flags = (note->flags & NOTE_MADE ? REQUEST_MADE : 0) |
			 (!peer         ? REQUEST_IS_PROCESS
			  : peer->first ? REQUEST_QUEUED
					: 0),
		.earlier_ns = taken->time_ns - exchange->start_ns,
	};
	if (!peer)
		return event;
	*(peer->first ? &exchange_at(tracker, peer->last)->next : &peer->first) = id;
	peer->last = id;
	peer->started_ns = 0;
	tracker->next_ring_check_ns = 0;
	upstream_on_begin(tracker, taken, id);
	return event;
}

void exchange_reveal(struct outgoing *begin, const struct taken_note *taken, struct strview text)
{
	if (unlikely(taken->note.flags & NOTE_REVEALS))
		begin->detail =
			strndup(text.bytes, text_cut(text.bytes, text.size, DETAIL_BYTES_MAX));
}

static uint64_t time_into(const struct exchange *exchange, uint64_t time_ns)
{
	return time_ns ? time_ns - min_u64(time_ns, exchange->start_ns) : 0;
}

static void end_exchange(struct request_tracker *tracker, const struct taken_note *taken,
			 uint32_t id, unsigned outcome)
{
	struct exchange *exchange = exchange_at(tracker, id);
	struct outgoing *event = outbox_find(&tracker->outbox, exchange->begin);
	const bool is_answered =
		taken->note.type == TRAFFIC_ANSWERED && !(outcome & REQUEST_ABANDONED);

	if (event)
		outbox_settle(&tracker->outbox, event,
			      !(is_answered && taken->note.flags & NOTE_NOT_FOUND));
	if ((event = outbox_add(&tracker->outbox, EVENT_REQUEST_END, taken->time_ns))) {
		event->end = (struct request_end_fields){
			.thread = taken->tid,
			.id = id,
			/* Redis has done all of a pipeline by the time that it answers the first.
			 */
			.next = (exchange->flags & NOTE_PROTOCOL) == PROTOCOL_REDIS
					? 0
					: exchange->next,
			.status = exchange->status,
			.flags = outcome | (exchange->has_failed ? REQUEST_FAILED : 0) |
				 (exchange->status ? REQUEST_HAS_STATUS : 0),
			.received_ns = time_into(exchange, exchange->received_ns),
			.answering_ns = time_into(exchange, exchange->answering_ns),
		};
		upstream_on_end(tracker, taken, id, event);
	}
	exchange->serial = 0;
	exchange->next = tracker->first_free;
	tracker->first_free = id;
}

void exchange_end_first(struct request_tracker *tracker, const struct taken_note *taken,
			unsigned outcome)
{
	const uint32_t id = taken->peer->first;

	taken->peer->first = exchange_at(tracker, id)->next;
	end_exchange(tracker, taken, id, outcome);
}

struct exchange *exchange_for_answer(struct request_tracker *tracker,
				     const struct taken_note *taken)
{
	struct exchange *first;

	while ((first = exchange_at(tracker, taken->peer->first)) &&
	       (int32_t)(first->number - taken->note.number) < 0)
		exchange_end_first(tracker, taken, REQUEST_ABANDONED);
	return first && first->number == taken->note.number ? first : NULL;
}

static void abandon_peer(struct request_tracker *tracker, const struct taken_note *taken)
{
	while (taken->peer->first)
		exchange_end_first(tracker, taken, REQUEST_ABANDONED);
	taken->peer->started_ns = 0;
	postgres_forget(tracker, taken->peer, taken->note.type == TRAFFIC_CLOSED);
}

static struct strview take_bytes(struct strview *text, size_t size)
{
	size = min_u64(size, text->size);
	*text = (struct strview){text->bytes + size, text->size - size};
	return (struct strview){text->bytes - size, size};
}

static void on_request(struct request_tracker *tracker, const struct taken_note *taken)
{
	const struct traffic_note *note = &taken->note;
	struct outgoing *event = exchange_begin(tracker, taken);
	struct route route = {.line = taken->text, .is_cut = note->flags & NOTE_CUT};
	const struct strview trace =
		take_bytes(&route.line, note->flags & NOTE_HAS_TRACE ? TRACE_CONTEXT_BYTES : 0);

	if (!event)
		return;
	route.host = take_bytes(&route.line, note->value);
	outbox_name(&tracker->outbox, event, note->flags, route);
	if ((note->flags & NOTE_PROTOCOL) == PROTOCOL_HTTP)
		exchange_reveal(event, taken, route.line);
	if (trace.size == TRACE_CONTEXT_BYTES &&
	    (event = outbox_add(&tracker->outbox, EVENT_REQUEST_TRACE, taken->time_ns)))
		event->trace = (struct request_trace_fields){
			taken->peer->last, be64toh(load_word(trace.bytes)),
			be64toh(load_word(trace.bytes + 8)), be64toh(load_word(trace.bytes + 16)),
			trace.bytes[24]};
}

static void on_answer(struct request_tracker *tracker, const struct taken_note *taken)
{
	const struct traffic_note *note = &taken->note;
	struct exchange *exchange = exchange_for_answer(tracker, taken);

	if (exchange) {
		exchange->status = note->value ?: exchange->status;
		exchange->has_failed |= note->flags & NOTE_FAILED || exchange->status >= 500;
		if (note->type == TRAFFIC_ANSWERED)
			exchange_end_first(tracker, taken, 0);
		else if (note->type == TRAFFIC_CLOSED)
			exchange_end_first(tracker, taken,
					   REQUEST_CUT_OFF |
						   (note->flags & NOTE_MADE ? REQUEST_FAILED : 0));
		else if (!exchange->answering_ns)
			exchange->answering_ns = taken->time_ns;
	}
	if (note->type == TRAFFIC_CLOSED)
		abandon_peer(tracker, taken);
}

static void on_connection(struct request_tracker *tracker, const struct taken_note *taken)
{
	const struct traffic_note *note = &taken->note;
	struct peer *peer = taken->peer;
	struct exchange *last = exchange_at(tracker, peer->first ? peer->last : 0);

	upstream_before(tracker, taken);
	switch (note->type) {
	case TRAFFIC_STARTING:
		peer->started_ns = taken->time_ns;
		peer->started_number = note->number;
		break;
	case TRAFFIC_REQUEST:
		on_request(tracker, taken);
		break;
	case TRAFFIC_RECEIVED:
		if (last && last->number == note->number)
			last->received_ns = taken->time_ns;
		break;
	case TRAFFIC_ANSWERED:
		if ((note->flags & NOTE_PROTOCOL) == PROTOCOL_POSTGRES) {
			postgres_take(tracker, taken);
			break;
		}
		__attribute__((fallthrough));
	case TRAFFIC_ANSWERING:
	case TRAFFIC_CLOSED:
		on_answer(tracker, taken);
		break;
	case TRAFFIC_CONNECTED:
	case TRAFFIC_LOST:
		abandon_peer(tracker, taken);
		break;
	default:
		postgres_take(tracker, taken);
	}
}

static void on_spawned(struct request_tracker *tracker, struct taken_note *taken)
{
	struct strview words = taken->text;
	const struct strview start = take_bytes(&words, offsetof(struct spawn, words));
	struct name_text text;

	taken->tid = taken->note.number;
	if (!words.size || map_get(&tracker->children, taken->note.connection))
		return;

	struct outgoing *event = exchange_begin(tracker, taken);

	if (!event)
		return;
	if (!map_put(&tracker->children, taken->note.connection,
		     (void *)(uintptr_t)event->begin.id))
		tracker->outbox.err = -ENOMEM;
	event->begin.earlier_ns =
		taken->time_ns -
		min_u64(load_word(start.bytes) - tracker->origin_ns, taken->time_ns);
	program_name(words, &text);
	event->name = request_names_add(tracker->outbox.names, taken->note.flags, &text);
	text.size = 0;
	name_text_add(&text, words.bytes, words.size - 1);
	for (size_t i = 0; i < text.size; i++)
		text.bytes[i] = text.bytes[i] ?: ' ';
	exchange_reveal(event, taken, (struct strview){text.bytes, text.size});
}

/* The status is the one that a shell would give. */
static void on_reaped(struct request_tracker *tracker, const struct taken_note *taken)
{
	const uint32_t id = (uintptr_t)map_get(&tracker->children, taken->note.connection);
	const int status = taken->note.value;

	if (!id)
		return;
	map_remove(&tracker->children, taken->note.connection);
	exchange_at(tracker, id)->status =
		WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	end_exchange(tracker, taken, id, REQUEST_HAS_STATUS | (status ? REQUEST_FAILED : 0));
}

static struct peer *peer_for(struct request_tracker *tracker, uint32_t connection)
{
	struct peer **peers = BUFFER_ITEMS(&tracker->peers, struct peer *);

	if (likely(connection < BUFFER_COUNT(&tracker->peers, struct peer *) && peers[connection]))
		return peers[connection];
	if (connection >= CONNECTIONS_MAX)
		return NULL;
	peers = buffer_extend_to(&tracker->peers, (connection + 1) * sizeof(*peers));
	return peers ? peers[connection] = calloc(1, sizeof(struct peer)) : NULL;
}

void request_tracker_take(struct request_tracker *tracker, uint32_t tid, uint64_t time_ns,
			  const uint8_t *bytes, size_t size)
{
	struct taken_note taken = {.tid = tid, .time_ns = time_ns};

	if (size < sizeof(taken.note))
		return;
	memcpy(&taken.note, bytes, sizeof(taken.note));
	taken.text = (struct strview){(const char *)bytes + sizeof(taken.note),
				      size - sizeof(taken.note)};
	if (taken.note.type == TRAFFIC_LISTENING)
		tracker->next_ring_check_ns = tracker->serial ? 0 : time_ns + RING_CHECK_NS;
	else if (taken.note.type == TRAFFIC_UNREADABLE)
		tracker->unreadable |= 1u << taken.note.value % UNREADABLES;
	else if (taken.note.type == TRAFFIC_SPAWNED)
		on_spawned(tracker, &taken);
	else if (taken.note.type == TRAFFIC_REAPED)
		on_reaped(tracker, &taken);
	else if ((taken.peer = peer_for(tracker, taken.note.connection)))
		on_connection(tracker, &taken);
}

void request_tracker_abandon(struct request_tracker *tracker, uint64_t time_ns)
{
	struct taken_note taken = {.note.type = TRAFFIC_LOST, .time_ns = time_ns};
	void *id;

	buffer_for_each (struct peer *, peer, &tracker->peers) {
		if ((taken.peer = *peer))
			abandon_peer(tracker, &taken);
	}
	taken.peer = NULL;
	for (size_t at = 0; (id = map_next(&tracker->children, &at));)
		end_exchange(tracker, &taken, (uintptr_t)id, REQUEST_ABANDONED);
	map_finish(&tracker->children);
}

const char *request_tracker_next_notice(struct request_tracker *tracker, pid_t pid, uint64_t now_ns)
{
	static const char *const notices[UNREADABLES] = {
		[UNREADABLE_HTTP2] = "some connections use HTTP/2, whose requests are not traced",
		[UNREADABLE_TLS] =
			"some connections are encrypted in a way that evtap cannot read (it reads "
			"only OpenSSL on a socket), so their requests are not traced",
		[UNREADABLE_IO_URING] =
			"the program uses io_uring, and requests that go through it are not traced",
		[UNREADABLE_CROWD] =
			"there were too many connections, so the requests of some are not "
			"traced",
	};

	if (unlikely(tracker->next_ring_check_ns) && now_ns >= tracker->next_ring_check_ns) {
		tracker->next_ring_check_ns = 2 * now_ns;
		if (pid && proc_file_has(AT_FDCWD, proc_path(pid, "maps").text, "[io_uring]"))
			tracker->unreadable |= 1u << UNREADABLE_IO_URING;
	}

	const unsigned fresh = tracker->unreadable & ~tracker->told;

	tracker->told |= fresh & -fresh;
	return fresh ? notices[__builtin_ctz(fresh)] : NULL;
}

void request_tracker_finish(struct request_tracker *tracker)
{
	buffer_for_each (struct peer *, peer, &tracker->peers) {
		if (*peer)
			postgres_forget(tracker, *peer, true);
		free(*peer);
	}
	buffer_finish(&tracker->peers);
	buffer_finish(&tracker->exchanges);
	map_finish(&tracker->children);
	outbox_finish(&tracker->outbox);
}
