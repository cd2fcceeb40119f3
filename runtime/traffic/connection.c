#include "runtime/traffic/connection.h"

#include <string.h>

#define TRIES_MAX 8 /* calls that show no protocol, after which a connection is ignored */

bool traffic_reveals;
atomic_bool traffic_has_openssl;

static const struct protocol_parser *const parsers[] = {
	[PROTOCOL_HTTP] = &http_parser,
	[PROTOCOL_POSTGRES] = &postgres_parser,
	[PROTOCOL_REDIS] = &redis_parser,
};

void connection_init(struct connection *connection, enum connection_role role)
{
	connection->role = role;
	connection->stage = CONNECTION_SEEKING;
	connection->protocol = PROTOCOL_NONE;
	connection->tries = 0;
	connection->is_proven = connection->is_tls = connection->is_overtaken = false;
	/* The collector may hold a start for the old number, from the place's last connection. */
	connection->answered = ++connection->asked;
	if (role == ROLE_ASKS)
		connection_note(connection, (struct traffic_note){.type = TRAFFIC_CONNECTED}, NULL,
				0);
}

void connection_note(struct connection *connection, struct traffic_note note, const void *text,
		     size_t size)
{
	note.connection = connection->index;
	note.flags |= connection->protocol | (connection->role == ROLE_ASKS ? NOTE_MADE : 0);
	traffic_emit(note, text, size);
}

void connection_leave(struct connection *connection, enum connection_stage stage)
{
	if (connection->is_proven && connection->stage == CONNECTION_PARSING)
		connection_note(connection, (struct traffic_note){.type = TRAFFIC_LOST}, NULL, 0);
	connection->answered = ++connection->asked;
	connection->stage = stage;
}

static void give_up(struct connection *connection, enum unreadable why)
{
	traffic_emit((struct traffic_note){.type = TRAFFIC_UNREADABLE, .value = why}, NULL, 0);
	connection->stage = CONNECTION_IGNORED;
}

static bool is_tls_handshake(struct bytes bytes)
{
	return bytes.size >= 3 && bytes.at[0] == 0x16 && bytes.at[1] == 3 && bytes.at[2] <= 4;
}

static void begin_parsing(struct connection *connection, enum protocol protocol, bool is_written)
{
	connection->protocol = protocol;
	connection->role = is_written ? ROLE_ASKS : ROLE_SERVES;
	connection->stage = CONNECTION_PARSING;
	memset(&connection->requests, 0, offsetof(struct flow, line));
	memset(&connection->responses, 0, offsetof(struct flow, line));
	memset(&connection->postgres, 0, sizeof(connection->postgres));
}

static void seek(struct connection *connection, bool is_written, struct bytes bytes)
{
	connection->is_overtaken |= !is_written && connection->role == ROLE_ASKS;
	/* A request whose answer has gone by would be paired with that of the next. */
	if (!bytes.at || connection->role == (is_written ? ROLE_SERVES : ROLE_ASKS) ||
	    connection->is_overtaken)
		return;
	if (is_tls_handshake(bytes) && !connection->is_tls) {
		connection->is_tls = true;
		connection->is_proven = false;
		if (!traffic_has_openssl)
			give_up(connection, UNREADABLE_TLS);
		return;
	}
	if (http_is_version_2(bytes)) {
		give_up(connection, UNREADABLE_HTTP2);
		return;
	}
	for (enum protocol next = PROTOCOL_HTTP; next < ARRAY_SIZE(parsers); next++) {
		if ((!connection->is_proven || connection->protocol == next) &&
		    parsers[next]->may_begin(connection, bytes)) {
			begin_parsing(connection, next, is_written);
			return;
		}
	}
	if (!connection->is_proven && !postgres_is_negotiation(bytes) &&
	    ++connection->tries == TRIES_MAX)
		connection->stage = CONNECTION_IGNORED;
}

static struct flow *flow_of(struct connection *connection, bool is_written)
{
	return is_written == (connection->role == ROLE_ASKS) ? &connection->requests
							     : &connection->responses;
}

/* Returns false if the bytes make no sense. */
static bool parse(struct connection *connection, bool is_written, struct bytes bytes)
{
	const struct protocol_parser *parser = parsers[connection->protocol];
	struct flow *flow = flow_of(connection, is_written);

	while (bytes.size && connection->stage == CONNECTION_PARSING) {
		if (unlikely(!bytes.at && !flow->left) || !parser->take(connection, flow, &bytes))
			return false;
	}
	return true;
}

static void lose(struct connection *connection)
{
	connection_leave(connection, CONNECTION_SEEKING);
	if (!connection->is_proven && ++connection->tries >= TRIES_MAX)
		connection->stage = CONNECTION_IGNORED;
}

void connection_take(struct connection *connection, bool is_written, struct bytes bytes)
{
	if (likely(connection->stage == CONNECTION_PARSING)) {
		const struct flow *flow = flow_of(connection, is_written);
		/* Garbage in an earlier call may show only in this one, which may be a request. */
		const bool was_midway = flow->is_told;

		if (likely(parse(connection, is_written, bytes)))
			return;
		lose(connection);
		if (!was_midway && flow == &connection->requests)
			return;
	}
	if (connection->stage == CONNECTION_SEEKING)
		seek(connection, is_written, bytes);
	if (connection->stage == CONNECTION_PARSING && !parse(connection, is_written, bytes))
		lose(connection);
}

void connection_will_write(struct connection *connection)
{
	connection->is_overtaken = false;
	if (connection->role == ROLE_ASKS && connection->stage != CONNECTION_IGNORED &&
	    (connection->stage == CONNECTION_SEEKING || !connection->requests.is_told))
		connection_note(connection,
				(struct traffic_note){.type = TRAFFIC_STARTING,
						      .number = connection->asked},
				NULL, 0);
}

void connection_end_call(struct connection *connection, bool is_written)
{
	struct flow *flow = flow_of(connection, is_written);

	if (connection->stage != CONNECTION_PARSING || flow->is_told ||
	    likely(!parsers[connection->protocol]->is_midway(connection, flow)))
		return;
	flow->is_told = true;
	if (flow == &connection->responses)
		connection_note(connection,
				(struct traffic_note){.type = TRAFFIC_ANSWERING,
						      .number = connection->answered,
						      .value = flow->status},
				NULL, 0);
	else if (!is_written && !flow->is_named)
		connection_note(connection,
				(struct traffic_note){.type = TRAFFIC_STARTING,
						      .number = connection->asked},
				NULL, 0);
}

void connection_end_stream(struct connection *connection, bool is_written)
{
	if (connection->stage == CONNECTION_PARSING && connection->protocol == PROTOCOL_HTTP &&
	    flow_of(connection, is_written) == &connection->responses)
		http_end_responses(connection);
}

void connection_close(struct connection *connection)
{
	connection_end_stream(connection, connection->role != ROLE_ASKS);
	/* Otherwise the collector has nothing of it. */
	if (connection->stage == CONNECTION_PARSING &&
	    (connection->asked != connection->answered || connection->requests.is_told ||
	     connection->protocol == PROTOCOL_POSTGRES))
		connection_note(connection,
				(struct traffic_note){.type = TRAFFIC_CLOSED,
						      .number = connection->answered,
						      .value = connection->responses.status},
				NULL, 0);
	connection->stage = CONNECTION_IGNORED;
}

bool traffic_is_request(struct bytes bytes)
{
	return http_is_whole_request_line(bytes);
}
