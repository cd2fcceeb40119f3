#include "eventlog/event.h"

uint8_t *event_append(struct buffer *events, struct event head, const void *payload)
{
	size_t stride = event_stride(head.size);
	struct event *event = (void *)buffer_reserve(events, stride + EVENT_OVERREAD);

	if (!event)
		return NULL;
	memset(event, 0, stride + EVENT_OVERREAD);
	*event = head;
	if (payload)
		memcpy(event->payload, payload, head.size);
	events->size += stride;
	return event->payload;
}

uint8_t *payload_store(uint8_t *at, const struct payload *payload)
{
	at = mempcpy(at, payload->head, payload->head_size);
	return payload->text.size ? mempcpy(at, payload->text.bytes,
					    payload_size(payload) - payload->head_size)
				  : at;
}

void event_add(struct buffer *events, uint64_t time_ns, uint16_t cap, struct payload payload)
{
	uint8_t *at = event_append(
		events, (struct event){time_ns, payload.type, cap, payload_size(&payload)}, NULL);

	if (at)
		payload_store(at, &payload);
}

/* Before GHC 9.10 the block size was one byte: its logarithm. */
bool event_read_census(const struct event *event, struct nonmoving_census_fields *out)
{
	const uint8_t *counts = event->payload + 1;

	if (EVENT_HAS(event, nonmoving_census, live))
		*out = as_nonmoving_census(event);
	else
		*out = (struct nonmoving_census_fields){1u << (event->payload[0] & 15),
							load_be32(counts), load_be32(counts + 4),
							load_be32(counts + 8)};
	return event->size >= sizeof(struct nonmoving_census_layout) - 1;
}
