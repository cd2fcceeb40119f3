/* Where HTTP/1.x's messages end, by RFC 9112. */
#include <string.h>

#include "runtime/traffic/connection.h"

#define METHOD_LEAST 3
#define METHOD_MAX 12
#define OPEN_REQUESTS_KNOWN 64 /* so many bits tell which of them are HEAD or CONNECT */

enum http_state {
	HTTP_FIRST_LINE,
	HTTP_HEADERS,
	HTTP_BODY,
	HTTP_CHUNK_SIZE,
	HTTP_CHUNK,
	HTTP_TRAILERS,
	HTTP_UNTIL_CLOSE,
};

enum http_flag {
	HTTP_HAS_LENGTH = 1 << 0,
	HTTP_HAS_CODING = 1 << 1,
	HTTP_IS_CHUNKED = 1 << 2,
	HTTP_EXPECTS = 1 << 3, /* its body may never come, and none of it has yet */
};

struct http_line {
	const char *at;
	size_t size;
	bool is_cut;
};

/* A line that comes in pieces is put together in `room`, as far as it fits. */
static ALWAYS_INLINE bool take_line(struct flow *flow, struct bytes *bytes, char *room,
				    size_t room_size, struct http_line *line)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): only a body can be unseen. */
	const uint8_t *end = memchr(bytes->at, '\n', bytes->size);
	const size_t size = end ? (size_t)(end - bytes->at) : bytes->size;

	*line = (struct http_line){(const char *)bytes->at, size};
	bytes_skip(bytes, size + !!end);
	if (unlikely(flow->size || !end)) {
		const size_t kept = min_u64(flow->size, room_size);

		memcpy(room + kept, line->at, min_u64(size, room_size - kept));
		flow->size = min_u64(flow->size + size, room_size + 1);
		*line = (struct http_line){room, min_u64(flow->size, room_size),
					   flow->size > room_size};
		if (!end)
			return false;
		flow->size = 0;
	}
	line->size -= line->size && !line->is_cut && line->at[line->size - 1] == '\r';
	return true;
}

/* `word` is in lower case. If the line starts with it, it and the spaces after it are taken off. */
static ALWAYS_INLINE bool take_word(struct http_line *line, const char *word)
{
	size_t size = strlen(word);

	if (line->size < size)
		return false;
	for (size_t i = 0; i < size; i++) {
		if ((line->at[i] | 0x20) != (word[i] | 0x20))
			return false;
	}
	while (size < line->size && (line->at[size] == ' ' || line->at[size] == '\t'))
		size++;
	line->at += size;
	line->size -= size;
	return true;
}

/* Returns how many digits it has read. */
static size_t read_number(struct http_line line, unsigned base, uint64_t *number)
{
	size_t digits = 0;

	for (*number = 0; digits < line.size && *number < UINT64_C(1) << 56; digits++) {
		const unsigned letter = (uint8_t)line.at[digits];
		const unsigned digit =
			letter - '0' < 10 ? letter - '0' : (letter | 0x20) - 'a' + 10;

		if (digit >= base || (digit < 10 && letter > '9'))
			break;
		*number = *number * base + digit;
	}
	return digits;
}

static size_t method_size(const char *text, size_t size)
{
	size_t at = 0;

	while (at < size && at <= METHOD_MAX && text[at] >= 'A' && text[at] <= 'Z')
		at++;
	return at;
}

/* The size of the method and the target, or 0 if it is no request line. */
static size_t request_size(struct http_line line)
{
	static const char version[] = " HTTP/1.";
	const size_t method = method_size(line.at, line.size);

	if (method < METHOD_LEAST || method > METHOD_MAX ||
	    line.size < method + 2 + sizeof(version) || line.at[method] != ' ')
		return 0;
	if (line.is_cut) {
		const char *end = memchr(line.at + method + 1, ' ', line.size - method - 1);

		return end ? (size_t)(end - line.at) : line.size;
	}
	return memcmp(line.at + line.size - sizeof(version), version, sizeof(version) - 1) != 0
		       ? 0
		       : line.size - sizeof(version);
}

bool http_is_whole_request_line(struct bytes bytes)
{
	const char *text = (const char *)bytes.at;
	const char *end = method_size(text, bytes.size) >= METHOD_LEAST
				  ? memchr(text, '\r', bytes.size)
				  : NULL;

	return end && request_size((struct http_line){text, end - text});
}

bool http_is_version_2(struct bytes bytes)
{
	static const char preface[] = "PRI * HTTP/2";

	return bytes.size >= strlen(preface) && !memcmp(bytes.at, preface, strlen(preface));
}

static bool may_begin(const struct connection *connection UNUSED, struct bytes bytes)
{
	const size_t method = method_size((const char *)bytes.at, bytes.size);

	return method <= METHOD_MAX &&
	       (method == bytes.size || (method >= METHOD_LEAST && bytes.at[method] == ' '));
}

static uint64_t bit_for(uint32_t number)
{
	return UINT64_C(1) << number % OPEN_REQUESTS_KNOWN;
}

static bool take_request_line(struct connection *connection, struct http_line line)
{
	const size_t size = request_size(line);
	const uint64_t bit = bit_for(connection->asked);
	size_t kept = min_u64(size, HTTP_TARGET_BYTES);

	if (!size)
		return false;

	const bool is_head = !memcmp(line.at, "HEAD ", 5),
		   is_tunnel = !memcmp(line.at, "CONNECT ", 8);
	const char *query = traffic_reveals ? NULL : memchr(line.at, '?', kept);

	/* With more than that open, a bit stands for several requests, which must then agree. */
	if (connection->asked - connection->answered >= OPEN_REQUESTS_KNOWN &&
	    (is_tunnel || is_head != !!(connection->http.heads & bit)))
		return false;
	connection->http.heads = (connection->http.heads & ~bit) | (is_head ? bit : 0);
	connection->http.tunnels = (connection->http.tunnels & ~bit) | (is_tunnel ? bit : 0);
	connection->http.note_flags = !query && kept == HTTP_TARGET_BYTES ? NOTE_CUT : 0;
	kept = query ? (size_t)(query - line.at) : kept;
	memmove(connection->http.target, line.at, kept);
	connection->http.target_size = kept;
	connection->http.host_size = 0;
	return true;
}

static void tell_request(struct connection *connection)
{
	const size_t host_size = connection->http.host_size;
	const size_t trace_size =
		connection->http.note_flags & NOTE_HAS_TRACE ? TRACE_CONTEXT_BYTES : 0;
	char *const target = (char *)connection + offsetof(struct connection, http.target);
	char *const text = target - host_size - trace_size;

	if (unlikely(text < target)) {
		memmove(target - host_size, connection->http.host, host_size);
		memmove(text, connection->http.trace, trace_size);
	}
	connection->is_proven = connection->requests.is_named = true;
	connection_note(connection,
			(struct traffic_note){.type = TRAFFIC_REQUEST,
					      .number = connection->asked++,
					      .value = host_size,
					      .flags = connection->http.note_flags},
			text, target - text + connection->http.target_size);
}

static bool may_be_status_line(struct http_line line)
{
	return !memcmp(line.at, "HTTP/1.", min_u64(line.size, strlen("HTTP/1.")));
}

static bool take_status_line(struct connection *connection, struct http_line line)
{
	static const char start[] = "HTTP/1.1 ";
	uint64_t status;

	if (line.size < strlen(start) + 3 || !may_be_status_line(line) ||
	    read_number((struct http_line){line.at + strlen(start), 3}, 10, &status) != 3 ||
	    status < 100)
		return false;
	connection->responses.status = status;
	/* A server may refuse a request, as for too large a header, before it has read the head. */
	if (unlikely(connection->asked == connection->answered) &&
	    connection->role == ROLE_SERVES && connection->requests.state == HTTP_HEADERS &&
	    status >= 400) {
		tell_request(connection);
		connection->requests.state = HTTP_UNTIL_CLOSE;
		connection->requests.left = UINT64_MAX;
	}
	return connection->asked != connection->answered;
}

/* Takes a dash, and then so many bytes in hex. */
static bool take_hex_field(struct http_line *line, char *out, size_t size)
{
	uint64_t byte;

	if (line->size < 1 + 2 * size || *line->at != '-')
		return false;
	for (size_t i = 0; i < size; i++) {
		if (read_number((struct http_line){line->at + 1 + 2 * i, 2}, 16, &byte) != 2)
			return false;
		out[i] = (char)byte;
	}
	*line = (struct http_line){line->at + 1 + 2 * size, line->size - 1 - 2 * size};
	return true;
}

/* The header's value is a version of two digits, the trace id, the parent's id and the flags. */
static void take_trace_context(struct connection *connection, struct http_line line)
{
	char *const trace = connection->http.trace, *const parent = trace + TRACE_ID_BYTES;

	connection->http.note_flags &= ~NOTE_HAS_TRACE;
	if (line.size < 2)
		return;
	line = (struct http_line){line.at + 2, line.size - 2};
	if (!take_hex_field(&line, trace, TRACE_ID_BYTES) || !line.size || *line.at != '-')
		return;
	if (!take_hex_field(&line, parent, 8) || !take_hex_field(&line, parent + 8, 1))
		memset(parent, 0, TRACE_CONTEXT_BYTES - TRACE_ID_BYTES);
	connection->http.note_flags |= NOTE_HAS_TRACE;
}

static bool ends_in_chunked(struct http_line line)
{
	const size_t size = strlen("chunked");

	while (line.size && line.at[line.size - 1] == ' ')
		line.size--;
	return line.size >= size &&
	       take_word(&(struct http_line){line.at + line.size - size, size}, "chunked");
}

static ALWAYS_INLINE bool take_header(struct connection *connection, struct flow *flow,
				      struct http_line line)
{
	const bool is_request = flow == &connection->requests;

	switch (*line.at | 0x20) {
	case 'c':
		if (line.size < 16 || line.at[14] != ':' || !take_word(&line, "content-length:"))
			break;
		flow->flags |= HTTP_HAS_LENGTH;
		return read_number(line, 10, &flow->number);
	case 't':
		if (take_word(&line, "transfer-encoding:"))
			flow->flags |=
				HTTP_HAS_CODING | (ends_in_chunked(line) ? HTTP_IS_CHUNKED : 0);
		else if (is_request && take_word(&line, "traceparent:"))
			take_trace_context(connection, line);
		break;
	case 'e':
		flow->flags |= is_request && take_word(&line, "expect:") ? HTTP_EXPECTS : 0;
		break;
	case 'h':
		if (is_request && connection->role == ROLE_ASKS && take_word(&line, "host:")) {
			connection->http.host_size = min_u64(line.size, HTTP_HOST_BYTES);
			memcpy(connection->http.host, line.at, connection->http.host_size);
		}
		break;
	default:
		break;
	}
	return true;
}

static void end_message(struct connection *connection, struct flow *flow)
{
	const unsigned status = flow->status;

	if (flow == &connection->responses)
		connection_note(
			connection,
			(struct traffic_note){
				.type = TRAFFIC_ANSWERED,
				.number = connection->answered++,
				.value = status,
				.flags = (status >= 500 ? NOTE_FAILED : 0) |
					 (status == 404 || status == 400 ? NOTE_NOT_FOUND : 0)},
			NULL, 0);
	else if (flow->is_told)
		connection_note(connection,
				(struct traffic_note){.type = TRAFFIC_RECEIVED,
						      .number = connection->asked - 1},
				NULL, 0);
	flow->state = HTTP_FIRST_LINE;
	flow->left = flow->status = flow->flags = 0;
	flow->is_told = flow->is_named = false;
}

/* Returns false if the response has no body. */
static bool end_response_head(struct connection *connection, struct flow *flow)
{
	const unsigned status = flow->status;
	const uint64_t bit = bit_for(connection->answered);

	if (status == 101 || (connection->http.tunnels & bit && status / 100 == 2)) {
		/* What follows is of another protocol, which may be one that we know. */
		end_message(connection, flow);
		connection_leave(connection, CONNECTION_SEEKING);
		connection->is_proven = false;
		connection->tries = 0;
	} else if (status < 200) {
		flow->state = HTTP_FIRST_LINE;
		flow->status = flow->flags = 0;
	} else if (connection->http.heads & bit || status == 204 || status == 304) {
		end_message(connection, flow);
	}
	return flow->state == HTTP_HEADERS;
}

static void end_head(struct connection *connection, struct flow *flow)
{
	const bool is_request = flow == &connection->requests;

	if (is_request)
		tell_request(connection);
	else if (!end_response_head(connection, flow))
		return;
	if (flow->flags & HTTP_IS_CHUNKED) {
		flow->state = HTTP_CHUNK_SIZE;
	} else if (!is_request &&
		   (flow->flags & (HTTP_HAS_LENGTH | HTTP_HAS_CODING)) != HTTP_HAS_LENGTH) {
		flow->state = HTTP_UNTIL_CLOSE;
		flow->left = UINT64_MAX;
	} else if (flow->flags & HTTP_HAS_LENGTH && flow->number) {
		flow->state = HTTP_BODY;
		flow->left = flow->number;
	} else {
		end_message(connection, flow);
	}
}

static bool take_first_line(struct connection *connection, struct flow *flow, struct bytes *bytes)
{
	const bool is_request = flow == &connection->requests;
	struct http_line line;

	if (!take_line(flow, bytes, is_request ? connection->http.target : flow->line,
		       is_request ? HTTP_TARGET_BYTES : FLOW_LINE_BYTES, &line))
		return *line.at == '\r' ||
		       (is_request ? may_begin(connection,
					       (struct bytes){(const uint8_t *)line.at, line.size})
				   : may_be_status_line(line));
	if (!line.size)
		return true;
	flow->state = HTTP_HEADERS;
	return (is_request ? take_request_line : take_status_line)(connection, line);
}

static bool take(struct connection *connection, struct flow *flow, struct bytes *bytes)
{
	struct http_line line;

	if (unlikely(flow->flags & HTTP_EXPECTS) && flow->state > HTTP_HEADERS) {
		flow->flags &= ~HTTP_EXPECTS;
		/* The server has refused the body, and the client goes on without sending it. */
		if (connection->asked == connection->answered && bytes->at &&
		    http_is_whole_request_line(*bytes))
			end_message(connection, flow);
	}
	switch (flow->state) {
	case HTTP_FIRST_LINE:
		return take_first_line(connection, flow, bytes);
	case HTTP_HEADERS:
		while (bytes->size && take_line(flow, bytes, flow->line, FLOW_LINE_BYTES, &line)) {
			if (!line.size) {
				end_head(connection, flow);
				break;
			}
			if (!take_header(connection, flow, line))
				return false;
		}
		return true;
	case HTTP_CHUNK_SIZE:
		if (!take_line(flow, bytes, flow->line, FLOW_LINE_BYTES, &line))
			return true;
		if (!read_number(line, 16, &flow->left))
			return false;
		flow->state = flow->left ? HTTP_CHUNK : HTTP_TRAILERS;
		flow->left += flow->left ? strlen("\r\n") : 0;
		return true;
	case HTTP_CHUNK:
		flow->state = flow_skip(flow, bytes) ? HTTP_CHUNK_SIZE : HTTP_CHUNK;
		return true;
	case HTTP_TRAILERS:
		if (take_line(flow, bytes, flow->line, FLOW_LINE_BYTES, &line) && !line.size)
			end_message(connection, flow);
		return true;
	default:
		if (flow_skip(flow, bytes))
			end_message(connection, flow);
		return true;
	}
}

static bool is_midway(const struct connection *connection, const struct flow *flow)
{
	const char *line = flow == &connection->requests ? connection->http.target : flow->line;

	return flow->state != HTTP_FIRST_LINE || (flow->size && *line != '\r');
}

void http_end_responses(struct connection *connection)
{
	if (connection->responses.state == HTTP_UNTIL_CLOSE)
		end_message(connection, &connection->responses);
}

const struct protocol_parser http_parser = {may_begin, take, is_midway};
