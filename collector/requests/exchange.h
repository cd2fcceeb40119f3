/* What the files behind tracker.h share. An exchange is a request that is open. */
#pragma once

#include "collector/requests/tracker.h"

struct exchange {
	uint32_t serial; /* 0 while it is free */
	uint32_t next;   /* the id of the next on its connection, or of the next free one */
	uint32_t number;
	uint8_t flags; /* its note's */
	bool is_execute, has_failed, is_inside;
	uint16_t status;
	uint64_t start_ns, received_ns, answering_ns;
	uint64_t begin; /* in the outbox */
	struct exchange_ref made_for;
};

/* One end of a connection. */
struct peer {
	uint32_t first, last; /* the ids of its open requests */
	uint32_t started_number;
	uint64_t started_ns; /* when the first bytes of that request came or went; or 0 */
	struct exchange_ref made_for;

	/* postgres.c */
	struct buffer text;
	struct map statements; /* and portals, by a hash of their names: a struct request_name */
	const struct request_name *unnamed[2];
	struct {
		const struct request_name *name; /* or NULL */
		uint64_t key;
		uint32_t number;
		struct buffer revealed;
	} parsed;         /* the latest Parse, until something is executed */
	bool is_skipping; /* after an error, the server skips what has that number */
	uint32_t failed_number;
};

/* A note, as it is being taken. */
struct taken_note {
	struct traffic_note note;
	uint32_t tid;
	uint64_t time_ns;
	struct strview text;
	struct peer *peer; /* NULL for a child process */
};

static inline struct exchange *exchange_at(const struct request_tracker *tracker, uint32_t id)
{
	return id ? &BUFFER_ITEMS(&tracker->exchanges, struct exchange)[id - 1] : NULL;
}

static inline struct exchange_ref exchange_ref_of(const struct request_tracker *tracker,
						  uint32_t id)
{
	return (struct exchange_ref){id, id ? exchange_at(tracker, id)->serial : 0};
}

/* NULL if it has ended. */
static inline struct exchange *exchange_find(const struct request_tracker *tracker,
					     struct exchange_ref ref)
{
	struct exchange *exchange = exchange_at(tracker, ref.id);

	return exchange && exchange->serial == ref.serial ? exchange : NULL;
}

/* Opens a request, and returns its first event, which is still to be named. NULL if there is no
 * room. */
struct outgoing *exchange_begin(struct request_tracker *tracker, const struct taken_note *taken);

/* Ends the peer's oldest. `outcome` has bits of enum request_flag. */
void exchange_end_first(struct request_tracker *tracker, const struct taken_note *taken,
			unsigned outcome);

/* The peer's oldest, if it has the note's number. Older ones have lost their ends, and are let go.
 */
struct exchange *exchange_for_answer(struct request_tracker *tracker,
				     const struct taken_note *taken);

/* Under REVEAL, keeps the text with the request. */
void exchange_reveal(struct outgoing *begin, const struct taken_note *taken, struct strview text);

void postgres_take(struct request_tracker *tracker, const struct taken_note *taken);
void postgres_forget(struct request_tracker *tracker, struct peer *peer, bool named_too);

/* Call these before the note is taken, and then for a request that it began or ended. */
void upstream_before(struct request_tracker *tracker, const struct taken_note *taken);
void upstream_on_begin(struct request_tracker *tracker, const struct taken_note *taken,
		       uint32_t id);
void upstream_on_end(struct request_tracker *tracker, const struct taken_note *taken, uint32_t id,
		     struct outgoing *end);
