/*
 * Follows the bytes of one connection, on the host's own threads. The parsers face the network:
 * they keep a fixed amount of state, skip bodies without reading them, and call nothing that can
 * block.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "base/macros.h"
#include "runtime/traffic/notes.h"

#define FLOW_LINE_BYTES 80
#define HTTP_TARGET_BYTES 250
#define HTTP_HOST_BYTES 64

enum connection_role {
	ROLE_UNKNOWN, /* it was inherited, or passed to us */
	ROLE_SERVES,
	ROLE_ASKS,
};

enum connection_stage {
	CONNECTION_SEEKING, /* for the start of a request */
	CONNECTION_PARSING,
	CONNECTION_IGNORED,
};

/* The requests of a connection, or its responses. Zeroed, it is between two of them. */
struct flow {
	uint64_t left; /* bytes to skip */
	uint64_t number;
	uint32_t count; /* Redis's values that are still to come; PostgreSQL's bytes that were sent
			 */
	uint16_t size;  /* of the line so far */
	uint16_t status;
	uint8_t state, kind, flags;
	bool is_told;  /* that a message has begun */
	bool is_named; /* the collector has this request, though more of it may still come */
	char line[FLOW_LINE_BYTES];
};

struct connection {
	atomic_bool is_busy, has_missed; /* a call came while another thread was parsing */
	_Atomic uint16_t descriptors;
	uint16_t index;
	uint8_t role, stage, protocol;
	uint8_t tries;
	bool is_proven; /* a request has shown that `role` and `protocol` are right */
	bool is_tls;
	bool is_overtaken; /* one thread has read an answer while another still writes its request
			    */
	uint32_t asked, answered; /* these go on when the connection's place is used again */
	struct flow requests, responses;
	union {
		struct {
			uint64_t heads, tunnels; /* a bit for each open request, by its number */
			uint16_t target_size;
			uint8_t host_size, note_flags;
			/* Each is put just before the next when they are sent. */
			char trace[TRACE_CONTEXT_BYTES], host[HTTP_HOST_BYTES],
				target[HTTP_TARGET_BYTES];
		} http;
		struct {
			uint32_t executes; /* that have no answer yet */
			bool is_extended;
		} postgres;
		struct {
			bool is_leaving; /* after the last reply, they no longer pair with commands
					  */
		} redis;
	};
};

extern bool traffic_reveals;
extern atomic_bool traffic_has_openssl;

/* The bytes of one call. `at` is NULL if they did not pass through memory, as with sendfile(). */
struct bytes {
	const uint8_t *at;
	size_t size;
};

void connection_init(struct connection *connection, enum connection_role role);

/* Call it before writing. Then, whichever way bytes went, the other two. */
void connection_will_write(struct connection *connection);
void connection_take(struct connection *connection, bool is_written, struct bytes bytes);
void connection_end_call(struct connection *connection, bool is_written);

/* The peer will send no more, or we will not. */
void connection_end_stream(struct connection *connection, bool is_written);
void connection_close(struct connection *connection);

/* Whether these are the first bytes of a connection that is surely being served. */
bool traffic_is_request(struct bytes bytes);

/* For the parsers. */

void connection_note(struct connection *connection, struct traffic_note note, const void *text,
		     size_t size);

/* Lets go of the open requests. The stage is then CONNECTION_SEEKING, or IGNORED for good. */
void connection_leave(struct connection *connection, enum connection_stage stage);

static inline void bytes_skip(struct bytes *bytes, size_t size)
{
	bytes->at = bytes->at ? bytes->at + size : NULL;
	bytes->size -= size;
}

/* Skips the flow's `left` bytes. Returns whether they have all come. */
static inline bool flow_skip(struct flow *flow, struct bytes *bytes)
{
	const size_t size = min_u64(flow->left, bytes->size);

	bytes_skip(bytes, size);
	return !(flow->left -= size);
}

/*
 * `may_begin` says whether a call's bytes can be the start of a request. `take` parses at least one
 * byte or changes the flow's state, and returns false if the bytes make no sense. While `left` is
 * not 0, they may be unseen.
 */
struct protocol_parser {
	bool (*may_begin)(const struct connection *connection, struct bytes bytes);
	bool (*take)(struct connection *connection, struct flow *flow, struct bytes *bytes);
	bool (*is_midway)(const struct connection *connection, const struct flow *flow);
};

extern const struct protocol_parser http_parser, postgres_parser, redis_parser;

bool http_is_version_2(struct bytes bytes);
bool http_is_whole_request_line(struct bytes bytes);

/* Ends a response that lasts until the connection does. */
void http_end_responses(struct connection *connection);

/* The first message of a client that asks for encryption. */
bool postgres_is_negotiation(struct bytes bytes);
