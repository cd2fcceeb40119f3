/*
 * Which served request an event loop made another for, as a proxy does. Nothing on the wire says
 * so. We claim it only if both ends agree: the thread began the call right after it had read that
 * request, and wrote to that same client right after it had read from the call's answer.
 */
#include "collector/requests/exchange.h"

static struct trail *trail_of(struct request_tracker *tracker, const struct taken_note *taken)
{
	struct trail *trail = &tracker->trails[taken->tid % TRAILS];

	if (unlikely(trail->tid != taken->tid))
		*trail = (struct trail){taken->tid};
	return trail;
}

static void confirm(struct request_tracker *tracker, struct trail *trail,
		    const struct taken_note *taken)
{
	const bool is_for_it =
		!(taken->note.flags & NOTE_MADE) && taken->note.type >= TRAFFIC_ANSWERING &&
		taken->peer->first == trail->made_for.id && exchange_find(tracker, trail->made_for);
	struct exchange *made = exchange_find(tracker, trail->made);
	struct outgoing *end = outbox_find(&tracker->outbox, trail->made_end);

	if (made)
		made->is_inside |= is_for_it;
	if (end) {
		end->may_be_inside = false;
		end->end.inside = is_for_it ? trail->made_for.id : 0;
	}
	*trail = (struct trail){trail->tid, trail->read};
}

void upstream_before(struct request_tracker *tracker, const struct taken_note *taken)
{
	const struct traffic_note *note = &taken->note;
	struct trail *trail = trail_of(tracker, taken);
	struct peer *peer = taken->peer;
	const struct exchange *first = exchange_at(tracker, peer->first);

	/* The call's connection is often closed before its answer is passed on. */
	if (unlikely(trail->made_for.id) &&
	    !(note->type == TRAFFIC_CLOSED && note->flags & NOTE_MADE))
		confirm(tracker, trail, taken);
	if (!(note->flags & NOTE_MADE)) {
		trail->read = exchange_ref_of(
			tracker, note->type == TRAFFIC_RECEIVED && first ? peer->last : 0);
	} else if (note->type == TRAFFIC_CONNECTED ||
		   (note->type == TRAFFIC_STARTING && !exchange_find(tracker, peer->made_for))) {
		peer->made_for = trail->read;
	} else if (note->type == TRAFFIC_ANSWERING && first) {
		*trail = (struct trail){trail->tid, .made = exchange_ref_of(tracker, peer->first),
					first->made_for};
	}
}

void upstream_on_begin(struct request_tracker *tracker, const struct taken_note *taken, uint32_t id)
{
	if (!(taken->note.flags & NOTE_MADE)) {
		trail_of(tracker, taken)->read =
			exchange_ref_of(tracker, taken->note.haskell_thread ? 0 : id);
		return;
	}
	exchange_at(tracker, id)->made_for = taken->peer->made_for;
	taken->peer->made_for = (struct exchange_ref){0};
}

void upstream_on_end(struct request_tracker *tracker, const struct taken_note *taken, uint32_t id,
		     struct outgoing *end)
{
	const struct exchange *exchange = exchange_at(tracker, id);

	if (likely(!exchange_find(tracker, exchange->made_for)) ||
	    end->end.flags & REQUEST_ABANDONED)
		return;
	if (exchange->is_inside) {
		end->end.inside = exchange->made_for.id;
		return;
	}
	end->may_be_inside = true;
	*trail_of(tracker, taken) = (struct trail){taken->tid, .made_for = exchange->made_for,
						   .made_end = outbox_latest(&tracker->outbox)};
}
