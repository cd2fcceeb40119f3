/*
 * A simple query is a request that ends when the server is ready for the next. So is each Execute,
 * which ends with its own answer, and takes its name from the statement that its portal was bound
 * to. A Parse is a request only if it fails by itself.
 */
#include "collector/requests/exchange.h"

#define STATEMENTS_MAX 65536 /* and portals, that have names, in one process */

enum prepared_kind {
	PREPARED_STATEMENT,
	PREPARED_PORTAL,
};

static void forget_parse(struct peer *peer)
{
	peer->parsed.name = NULL;
	if (unlikely(peer->parsed.revealed.bytes))
		buffer_finish(&peer->parsed.revealed);
}

void postgres_forget(struct request_tracker *tracker, struct peer *peer, bool named_too)
{
	peer->unnamed[PREPARED_STATEMENT] = peer->unnamed[PREPARED_PORTAL] = NULL;
	buffer_finish(&peer->text);
	forget_parse(peer);
	peer->is_skipping = false;
	if (!named_too)
		return;
	tracker->statement_count -= peer->statements.count;
	map_finish(&peer->statements);
}

static uint64_t key_of(enum prepared_kind kind, struct strview name)
{
	return name.size ? strview_hash(name, hash_mix(kind)) : 0;
}

static const struct request_name *recall(const struct peer *peer, enum prepared_kind kind,
					 struct strview name)
{
	return name.size ? map_get(&peer->statements, key_of(kind, name)) : peer->unnamed[kind];
}

/* Names that are never used again would fill the table, so a connection that fills it starts anew.
 */
static void remember(struct request_tracker *tracker, struct peer *peer, enum prepared_kind kind,
		     struct strview name, const struct request_name *query)
{
	const uint64_t key = key_of(kind, name);

	if (!name.size) {
		peer->unnamed[kind] = query;
		return;
	}
	tracker->statement_count -= peer->statements.count;
	if (tracker->statement_count + peer->statements.count >= STATEMENTS_MAX)
		map_finish(&peer->statements);
	if (query)
		map_put(&peer->statements, key, (void *)query);
	else if (map_get(&peer->statements, key))
		map_remove(&peer->statements, key);
	tracker->statement_count += peer->statements.count;
}

/* NULL if the text is not all there. */
static const struct request_name *name_query(struct request_tracker *tracker,
					     const struct taken_note *taken, struct strview sql)
{
	struct name_text text;

	if (!sql.bytes)
		return NULL;
	sql_name(sql, taken->note.flags & NOTE_CUT, &text);
	return request_names_add(tracker->outbox.names, taken->note.flags, &text);
}

/* Returns the request, or NULL if there is no room. */
static struct exchange *begin(struct request_tracker *tracker, const struct taken_note *taken,
			      const struct request_name *name, struct strview sql)
{
	struct outgoing *event = exchange_begin(tracker, taken);
	struct name_text unknown;

	if (!event)
		return NULL;
	unknown.size = 0;
	NAME_TEXT_ADD(&unknown, "(unknown query)");
	event->name = name ?: request_names_add(tracker->outbox.names, taken->note.flags, &unknown);
	if (sql.size)
		exchange_reveal(event, taken, sql);
	forget_parse(taken->peer);
	return exchange_at(tracker, event->begin.id);
}

static void on_parse(struct request_tracker *tracker, const struct taken_note *taken,
		     struct strview statement, struct strview sql)
{
	struct peer *peer = taken->peer;

	forget_parse(peer);
	peer->parsed.name = name_query(tracker, taken, sql);
	peer->parsed.key = key_of(PREPARED_STATEMENT, statement);
	peer->parsed.number = taken->note.number;
	if (unlikely(taken->note.flags & NOTE_REVEALS) && sql.size)
		buffer_append(&peer->parsed.revealed, sql.bytes, sql.size);
	remember(tracker, peer, PREPARED_STATEMENT, statement, peer->parsed.name);
}

static struct exchange *begin_execute(struct request_tracker *tracker,
				      const struct taken_note *taken,
				      const struct request_name *name)
{
	const struct peer *peer = taken->peer;
	const struct strview sql = {(const char *)peer->parsed.revealed.bytes,
				    name == peer->parsed.name ? peer->parsed.revealed.size : 0};
	struct exchange *exchange = begin(tracker, taken, name, sql);

	if (exchange)
		exchange->is_execute = true;
	return exchange;
}

/* The message's strings so far. If a part is missing, a literal could pass for SQL: so none are. */
static struct strview gather(const struct taken_note *taken)
{
	struct buffer *text = &taken->peer->text;

	if (likely(!taken->note.value && taken->note.type != TRAFFIC_SQL_PART))
		return taken->text;
	text->size = taken->note.value ? text->size : 0;
	if (text->size != taken->note.value || text->size > SQL_KEPT_BYTES ||
	    !buffer_reserve(text, taken->text.size + STRVIEW_PADDING)) {
		text->size = 0;
		return (struct strview){0};
	}
	buffer_append(text, taken->text.bytes, taken->text.size);
	memset(text->bytes + text->size, 0, STRVIEW_PADDING);
	return (struct strview){(const char *)text->bytes, text->size};
}

static void on_message(struct request_tracker *tracker, const struct taken_note *taken)
{
	struct peer *peer = taken->peer;
	struct strview rest = gather(taken);
	const bool is_whole = rest.bytes;
	const struct strview first = is_whole ? strview_take_string(&rest) : rest;
	const struct strview second = is_whole ? strview_take_string(&rest) : rest;

	if (!peer->started_ns || peer->started_number != taken->note.number) {
		peer->started_ns = taken->time_ns;
		peer->started_number = taken->note.number;
	}
	switch (taken->note.type) {
	case TRAFFIC_SQL_QUERY:
		begin(tracker, taken, name_query(tracker, taken, first), first);
		break;
	case TRAFFIC_SQL_PARSE:
		on_parse(tracker, taken, first, second);
		break;
	case TRAFFIC_SQL_BIND:
		if (peer->parsed.name && peer->parsed.key != key_of(PREPARED_STATEMENT, second))
			forget_parse(peer);
		remember(tracker, peer, PREPARED_PORTAL, first,
			 is_whole ? recall(peer, PREPARED_STATEMENT, second) : NULL);
		break;
	case TRAFFIC_SQL_EXECUTE:
		if (peer->is_skipping && peer->failed_number == taken->note.number)
			break;
		begin_execute(tracker, taken,
			      is_whole ? recall(peer, PREPARED_PORTAL, first) : NULL);
		break;
	default:
		return;
	}
	if (unlikely(peer->text.bytes))
		buffer_finish(&peer->text);
}

/* An error ends a simple query too: the rest of it is not run, and the server may be leaving. */
static void on_done(struct request_tracker *tracker, const struct taken_note *taken)
{
	struct peer *peer = taken->peer;
	const bool has_failed = taken->note.flags & NOTE_FAILED;
	struct exchange *first = exchange_for_answer(tracker, taken);

	if (has_failed && !peer->first && peer->parsed.name &&
	    peer->parsed.number == taken->note.number)
		first = begin_execute(tracker, taken, peer->parsed.name);
	if (first && (first->is_execute || has_failed))
		exchange_end_first(tracker, taken, has_failed ? REQUEST_FAILED : 0);
	if (likely(!has_failed))
		return;
	peer->is_skipping = true;
	peer->failed_number = taken->note.number;
	while (exchange_for_answer(tracker, taken))
		exchange_end_first(tracker, taken, REQUEST_ABANDONED);
}

void postgres_take(struct request_tracker *tracker, const struct taken_note *taken)
{
	if (taken->note.type == TRAFFIC_ANSWERED) {
		taken->peer->is_skipping = false;
		while (exchange_for_answer(tracker, taken))
			exchange_end_first(tracker, taken, 0);
	} else if (taken->note.type == TRAFFIC_SQL_DONE) {
		on_done(tracker, taken);
	} else if (taken->note.type == TRAFFIC_SQL_FLUSH) {
		taken->peer->started_ns = 0;
	} else {
		on_message(tracker, taken);
	}
}
