/* Redis's protocol, RESP 2 and 3. A command is an array of strings or a line, and has one reply. */
#include <string.h>

#include "runtime/traffic/connection.h"

#define WORD_BYTES 32
#define LENGTH_MAX (UINT64_C(1) << 32)

enum redis_state {
	REDIS_TYPE,
	REDIS_LENGTH,
	REDIS_LINE,
	REDIS_STRING,
};

/* A flow's `line` has the start of a command's first two words, or of an error's text. */
enum redis_flag {
	REDIS_IS_NULL = 1 << 0,
	REDIS_IS_PUSH = 1 << 1,
	REDIS_IS_ERROR = 1 << 2,
	REDIS_IS_CLIENT = 1 << 3, /* it is CLIENT, and its next word is wanted too */
};

/*
 * A reply may look just like a command, so we must know which end of the connection we are. An
 * inline command looks like any line of text, so only PING can start a connection that way.
 */
static bool may_begin(const struct connection *connection, struct bytes bytes)
{
	static const char ping[] = "PING\r\n";

	if (connection->role == ROLE_UNKNOWN)
		return false;
	if (*bytes.at == '*')
		return bytes.size == 1 || (bytes.at[1] > '0' && bytes.at[1] <= '9');
	return bytes.size >= strlen(ping) && !memcmp(bytes.at, ping, strlen(ping));
}

static bool line_is(const struct flow *flow, const char *word)
{
	return flow->size == strlen(word) && !memcmp(flow->line, word, strlen(word));
}

static bool line_ends_in(const struct flow *flow, const char *word)
{
	return flow->size >= strlen(word) &&
	       !memcmp(flow->line + flow->size - strlen(word), word, strlen(word));
}

static void keep_word(struct flow *flow, const uint8_t *at, size_t size)
{
	for (size_t i = 0; i < size && flow->size < WORD_BYTES; i++)
		flow->line[flow->size++] =
			(char)(at[i] >= 'a' && at[i] <= 'z' ? at[i] - 0x20 : at[i]);
}

static void name_command(struct connection *connection, struct flow *flow)
{
	if (!connection->redis.is_leaving)
		connection_note(connection,
				(struct traffic_note){.type = TRAFFIC_REQUEST,
						      .number = connection->asked++},
				flow->line, flow->size);
	connection->is_proven = flow->is_named = true;
	connection->redis.is_leaving |= line_ends_in(flow, "SUBSCRIBE") ||
					line_ends_in(flow, "SYNC") || line_is(flow, "MONITOR") ||
					line_is(flow, "REPLCONF");
	flow->flags |= line_is(flow, "CLIENT") ? REDIS_IS_CLIENT : 0;
	flow->size = 0;
}

static bool end_reply(struct connection *connection, const struct flow *flow)
{
	static const char unknown[] = "ERR UNKNOWN COMMAND";
	const bool is_unknown =
		flow->size >= strlen(unknown) && !memcmp(flow->line, unknown, strlen(unknown));

	if (flow->flags & REDIS_IS_PUSH &&
	    !(connection->redis.is_leaving && connection->asked - connection->answered == 1))
		return true;
	if (connection->asked == connection->answered)
		return false;
	connection_note(
		connection,
		(struct traffic_note){.type = TRAFFIC_ANSWERED,
				      .number = connection->answered++,
				      .flags = (flow->flags & REDIS_IS_ERROR ? NOTE_FAILED : 0) |
					       (is_unknown ? NOTE_NOT_FOUND : 0)},
		NULL, 0);
	if (connection->redis.is_leaving && connection->asked == connection->answered)
		connection_leave(connection, CONNECTION_IGNORED);
	return true;
}

static bool end_value(struct connection *connection, struct flow *flow)
{
	flow->state = REDIS_TYPE;
	if (--flow->count)
		return true;

	const bool is_sound = flow == &connection->requests || end_reply(connection, flow);

	flow->flags = flow->size = 0;
	flow->is_told = flow->is_named = false;
	return is_sound;
}

static bool take_type(struct connection *connection, struct flow *flow, struct bytes *bytes)
{
	const bool is_first = !flow->count;

	flow->kind = *bytes->at;
	if (is_first && flow == &connection->requests &&
	    (flow->kind == '\r' || flow->kind == '\n')) {
		bytes_skip(bytes, 1); /* a blank line is no command */
		return true;
	}
	flow->count += is_first;
	flow->number = 0;
	flow->flags &= ~REDIS_IS_NULL;
	if (flow == &connection->requests && flow->kind != (is_first ? '*' : '$')) {
		flow->state = REDIS_LINE;
		return is_first && flow->kind >= 'A' && flow->kind < 0x7f;
	}
	bytes_skip(bytes, 1);
	if (is_first)
		flow->flags = flow->kind == '>'                        ? REDIS_IS_PUSH
			      : flow->kind == '-' || flow->kind == '!' ? REDIS_IS_ERROR
								       : 0;
	switch (flow->kind) {
	case '$':
	case '=':
	case '!':
	case '*':
	case '~':
	case '>':
	case '%':
	case '|':
		flow->state = REDIS_LENGTH;
		return true;
	case '+':
	case '-':
	case ':':
	case '_':
	case ',':
	case '#':
	case '(':
		flow->state = REDIS_LINE;
		return true;
	default:
		return false;
	}
}

static bool end_length(struct connection *connection, struct flow *flow)
{
	const uint8_t kind = flow->kind;

	if (flow->flags & REDIS_IS_NULL)
		return end_value(connection, flow);
	if (kind == '$' || kind == '=' || kind == '!') {
		flow->state = REDIS_STRING;
		flow->left = flow->number + strlen("\r\n");
		return true;
	}
	/* A map has pairs. So has an attribute, which comes before a value and is none itself. */
	return !__builtin_add_overflow(flow->count,
				       flow->number * (kind == '%' || kind == '|' ? 2 : 1) +
					       (kind == '|'),
				       &flow->count) &&
	       end_value(connection, flow);
}

static bool take_length(struct connection *connection, struct flow *flow, struct bytes *bytes)
{
	while (bytes->size) {
		const uint8_t letter = *bytes->at;

		bytes_skip(bytes, 1);
		if (letter == '\n')
			return end_length(connection, flow);
		if (letter >= '0' && letter <= '9' && flow->number < LENGTH_MAX)
			flow->number = flow->number * 10 + letter - '0';
		else if (letter == '-')
			flow->flags |= REDIS_IS_NULL;
		else if (letter != '\r')
			return false;
	}
	return true;
}

static bool take_line(struct connection *connection, struct flow *flow, struct bytes *bytes)
{
	const uint8_t *end = memchr(bytes->at, '\n', bytes->size);
	const size_t size = end ? (size_t)(end - bytes->at) : bytes->size;
	const bool is_command = flow == &connection->requests;

	if (is_command || flow->flags & REDIS_IS_ERROR)
		keep_word(flow, bytes->at, size);
	bytes_skip(bytes, size + !!end);
	if (!end)
		return true;
	if (is_command) {
		size_t word = 0;

		while (word < flow->size && flow->line[word] > ' ')
			word++;
		flow->size = word;
		name_command(connection, flow);
	}
	return end_value(connection, flow);
}

static bool take_string(struct connection *connection, struct flow *flow, struct bytes *bytes)
{
	const bool is_wanted =
		flow == &connection->requests && (!flow->is_named || flow->flags & REDIS_IS_CLIENT);

	if (is_wanted && !bytes->at)
		return false;
	if (is_wanted && flow->left > 2)
		keep_word(flow, bytes->at, min_u64(bytes->size, flow->left - 2));
	if (!flow_skip(flow, bytes))
		return true;
	if (is_wanted && !flow->is_named)
		name_command(connection, flow);
	else if (is_wanted && line_is(flow, "REPLY")) /* which turns replies off */
		connection_leave(connection, CONNECTION_IGNORED);
	else
		flow->flags &= ~REDIS_IS_CLIENT;
	return end_value(connection, flow);
}

static bool take(struct connection *connection, struct flow *flow, struct bytes *bytes)
{
	bool is_sound = true;

	do {
		switch (flow->state) {
		case REDIS_TYPE:
			is_sound = take_type(connection, flow, bytes);
			break;
		case REDIS_LENGTH:
			is_sound = take_length(connection, flow, bytes);
			break;
		case REDIS_LINE:
			is_sound = take_line(connection, flow, bytes);
			break;
		default:
			is_sound = take_string(connection, flow, bytes);
		}
	} while (is_sound && bytes->size && bytes->at && flow->count &&
		 connection->stage == CONNECTION_PARSING);
	return is_sound;
}

static bool is_midway(const struct connection *connection, const struct flow *flow)
{
	return flow->count &&
	       (flow == &connection->requests ? !flow->is_named : !(flow->flags & REDIS_IS_PUSH));
}

const struct protocol_parser redis_parser = {may_begin, take, is_midway};
