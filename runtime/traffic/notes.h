/*
 * What the host tells the collector about its sockets and children. The host only finds where
 * messages begin and end. collector/requests/ pairs them and makes names, and nothing of a note's
 * text goes further than that.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define CONNECTIONS_MAX 65000

enum protocol {
	PROTOCOL_NONE,
	PROTOCOL_HTTP,
	PROTOCOL_POSTGRES,
	PROTOCOL_REDIS,
	PROTOCOL_PROCESS, /* a child, which has no connection */
	PROTOCOLS,
};

enum note_type {
	TRAFFIC_LISTENING,
	TRAFFIC_UNREADABLE, /* the value is an enum unreadable */

	TRAFFIC_CONNECTED,
	TRAFFIC_STARTING, /* the next request's first bytes go out now, or have just come in */
	/*
	 * For HTTP, the text is a trace context if there is one, then as many bytes of the host as
	 * the value says, then the method and the target. For Redis, it is the command.
	 */
	TRAFFIC_REQUEST,
	TRAFFIC_RECEIVED,  /* its body has ended, in a later call */
	TRAFFIC_ANSWERING, /* the response has begun, and goes on in a later call */
	TRAFFIC_ANSWERED,  /* the value is HTTP's status. For PostgreSQL, this is ReadyForQuery */
	TRAFFIC_CLOSED,
	TRAFFIC_LOST, /* the requests that are open will have no end */

	/*
	 * PostgreSQL's messages. The text is a message's strings, from the offset that is the
	 * value. What comes before that was in TRAFFIC_SQL_PART.
	 */
	TRAFFIC_SQL_PART,
	TRAFFIC_SQL_QUERY,
	TRAFFIC_SQL_PARSE,
	TRAFFIC_SQL_BIND,
	TRAFFIC_SQL_EXECUTE,
	TRAFFIC_SQL_FLUSH, /* the client waits for answers, so what it sends next begins anew */
	TRAFFIC_SQL_DONE,  /* one Execute has its answer, or with NOTE_FAILED any request has */

	/* `connection` is the pid, and `number` the parent's thread. The text is a struct spawn. */
	TRAFFIC_SPAWNED,
	TRAFFIC_REAPED, /* the value is as from wait() */
};

enum unreadable {
	UNREADABLE_HTTP2,
	UNREADABLE_TLS,
	UNREADABLE_IO_URING,
	UNREADABLE_CROWD, /* more connections than we can follow */
	UNREADABLES,
};

enum note_flag {
	NOTE_PROTOCOL = 7, /* these bits are an enum protocol */
	NOTE_MADE = 1 << 3,
	NOTE_REVEALS = 1 << 4,
	NOTE_HAS_TRACE = 1 << 5, /* of a request */
	NOTE_CUT = 1 << 6,       /* likewise: its text is not whole */
	NOTE_FAILED = 1 << 5,    /* of an answer */
	NOTE_NOT_FOUND = 1 << 6, /* likewise: there is no such route or command */
};

/* In a runtime without -threaded: whichever thread the eventlog says has run last. */
#define HASKELL_THREAD_LATEST UINT32_MAX

/* A trace context is a traceparent's trace id, parent span id and flags. */
#define TRACE_ID_BYTES 16
#define TRACE_CONTEXT_BYTES (TRACE_ID_BYTES + 8 + 1)
#define NOTE_TEXT_MAX 1000
#define SQL_KEPT_BYTES 4000

struct traffic_note {
	uint32_t connection;
	uint32_t haskell_thread; /* or 0 */
	uint32_t number;         /* a request and its answer have the same */
	uint16_t value;
	uint8_t type, flags;
};

#define SPAWN_WORDS_BYTES 216

struct spawn {
	uint64_t start_ns;
	char words[SPAWN_WORDS_BYTES]; /* the program and its arguments, each ending in NUL */
};

/* Adds NOTE_REVEALS, and the Haskell thread if it has none. Safe in a signal handler. */
void traffic_emit(struct traffic_note note, const void *text, size_t size);
