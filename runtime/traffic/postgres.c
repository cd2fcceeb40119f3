/* PostgreSQL's protocol, version 3. A message is a type, a length that counts itself, and a body.
 */
#include <string.h>

#include "base/bytes.h"
#include "runtime/traffic/connection.h"

#define HEADER_BYTES 5
#define STARTUP_BYTES_MAX 10000
#define SSL_REQUEST 80877103
#define GSS_REQUEST 80877104
#define NAME_BYTES 64 /* of a statement or a portal */

enum postgres_state {
	POSTGRES_HEADER,
	POSTGRES_STRINGS, /* `number` is what is left of the body, and `flags` how many are wanted
			   */
	POSTGRES_SKIP,
};

static bool is_startup(struct bytes bytes)
{
	return bytes.size >= 8 && load_be32(bytes.at) - 9 < STARTUP_BYTES_MAX &&
	       load_be32(bytes.at + 4) >> 8 == 3 << 8;
}

bool postgres_is_negotiation(struct bytes bytes)
{
	return bytes.size >= 8 && load_be32(bytes.at) == 8 &&
	       (load_be32(bytes.at + 4) == SSL_REQUEST || load_be32(bytes.at + 4) == GSS_REQUEST);
}

static bool is_one_of(const char *types, uint8_t type)
{
	return type && strchr(types, type);
}

/* Without its start-up message, it takes whole messages that fill the call exactly. */
static bool may_begin(const struct connection *connection UNUSED, struct bytes bytes)
{
	if (is_startup(bytes))
		return true;
	if (!is_one_of("QPB", *bytes.at))
		return false;
	while (bytes.size >= HEADER_BYTES && is_one_of("QPBDESH", *bytes.at) &&
	       load_be32(bytes.at + 1) >= 4 && load_be32(bytes.at + 1) < bytes.size)
		bytes_skip(&bytes, 1 + load_be32(bytes.at + 1));
	return !bytes.size;
}

static void want_strings(struct flow *flow, enum note_type type, unsigned count)
{
	flow->state = POSTGRES_STRINGS;
	flow->kind = type;
	flow->flags = count;
	flow->number = flow->left;
	flow->left = flow->count = 0;
}

/* Each Query, Sync and function call is answered by a ReadyForQuery, so those are numbered. */
static bool on_request(struct connection *connection, struct flow *flow, uint8_t type)
{
	switch (type) {
	case 'Q':
		connection->postgres.is_extended = false;
		want_strings(flow, TRAFFIC_SQL_QUERY, 1);
		return flow->number;
	case 'P':
		want_strings(flow, TRAFFIC_SQL_PARSE, 2);
		return flow->number;
	case 'B':
		want_strings(flow, TRAFFIC_SQL_BIND, 2);
		return flow->number;
	case 'E':
		connection->postgres.is_extended = true;
		connection->postgres.executes++;
		want_strings(flow, TRAFFIC_SQL_EXECUTE, 1);
		return flow->number;
	case 'S':
	case 'F':
		connection->asked++;
		return true;
	case 'H':
		connection_note(connection, (struct traffic_note){.type = TRAFFIC_SQL_FLUSH}, NULL,
				0);
		return true;
	case 'c':
	case 'f': /* The server has ignored the Sync that came before the end of this COPY. */
		if (connection->postgres.is_extended && connection->asked != connection->answered)
			connection->asked--;
		return true;
	default:
		return is_one_of("DCXdp", type);
	}
}

static bool on_response(struct connection *connection, uint8_t type)
{
	struct traffic_note note = {.type = TRAFFIC_SQL_DONE, .number = connection->answered};

	switch (type) {
	case 'D':
		return true;
	case 'C':
	case 'I':
	case 's':
		if (!connection->postgres.executes)
			return true;
		/* The last before a Sync ends with that Sync's commit, which may still fail. */
		if (!--connection->postgres.executes && connection->asked != connection->answered)
			return true;
		break;
	case 'E':
		note.flags = NOTE_FAILED;
		break;
	case 'Z':
		if (connection->answered == connection->asked)
			return false;
		note.type = TRAFFIC_ANSWERED;
		if (++connection->answered == connection->asked)
			connection->postgres.executes = 0;
		break;
	case 'W': /* replication */
		connection_leave(connection, CONNECTION_IGNORED);
		return true;
	default:
		return is_one_of("T123tnRSKNAGHdcVv", type);
	}
	connection_note(connection, note, NULL, 0);
	return true;
}

static bool take_header(struct connection *connection, struct flow *flow, struct bytes *bytes)
{
	const uint8_t *header = bytes->at;

	if (flow == &connection->requests && !flow->size && is_startup(*bytes)) {
		connection->is_proven = true;
		connection->asked++;
		flow->left = load_be32(header);
		flow->state = POSTGRES_SKIP;
		return true;
	}
	if (likely(!flow->size && bytes->size >= HEADER_BYTES)) {
		bytes_skip(bytes, HEADER_BYTES);
	} else {
		flow->line[flow->size++] = (char)*bytes->at;
		bytes_skip(bytes, 1);
		if (flow->size < HEADER_BYTES)
			return true;
		flow->size = 0;
		header = (const uint8_t *)flow->line;
	}
	if (load_be32(header + 1) - 4 >= INT32_MAX)
		return false;
	flow->left = load_be32(header + 1) - 4;
	flow->state = flow->left ? POSTGRES_SKIP : POSTGRES_HEADER;
	return flow == &connection->requests ? on_request(connection, flow, *header)
					     : on_response(connection, *header);
}

/* Sends them on as they come. What follows them, such as the values of a Bind, is never read. */
static void take_strings(struct connection *connection, struct flow *flow, struct bytes *bytes)
{
	const size_t room = (flow->kind == TRAFFIC_SQL_QUERY || flow->kind == TRAFFIC_SQL_PARSE
				     ? SQL_KEPT_BYTES
				     : 2 * NAME_BYTES) -
			    flow->count;
	const size_t most =
		min_u64(min_u64(bytes->size, flow->number), min_u64(room, NOTE_TEXT_MAX));
	size_t size = 0;

	while (flow->flags && size < most) {
		const uint8_t *end = memchr(bytes->at + size, 0, most - size);

		size = end ? (size_t)(end + 1 - bytes->at) : most;
		flow->flags -= !!end;
	}
	flow->number -= size;

	const bool is_last = !flow->flags || !flow->number || size == room;

	connection->is_proven = true;
	connection_note(connection,
			(struct traffic_note){.type = is_last ? flow->kind : TRAFFIC_SQL_PART,
					      .number = connection->asked,
					      .value = flow->count,
					      .flags = flow->flags ? NOTE_CUT : 0},
			bytes->at, size);
	flow->count += size;
	bytes_skip(bytes, size);
	if (!is_last)
		return;
	connection->asked += flow->kind == TRAFFIC_SQL_QUERY;
	flow->is_told = false;
	flow->left = flow->number;
	flow->state = flow->left ? POSTGRES_SKIP : POSTGRES_HEADER;
}

static bool take(struct connection *connection, struct flow *flow, struct bytes *bytes)
{
	if (flow->state == POSTGRES_HEADER)
		return take_header(connection, flow, bytes);
	if (flow->state == POSTGRES_STRINGS)
		take_strings(connection, flow, bytes);
	else if (flow_skip(flow, bytes))
		flow->state = POSTGRES_HEADER;
	return true;
}

static bool is_midway(const struct connection *connection, const struct flow *flow)
{
	return flow == &connection->requests &&
	       (flow->state == POSTGRES_STRINGS || (flow->size && is_one_of("QPB", flow->line[0])));
}

const struct protocol_parser postgres_parser = {may_begin, take, is_midway};
