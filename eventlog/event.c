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

void event_put_loss(uint8_t payload[EVENT_LOST_SIZE], enum loss_cause cause, uint32_t thread,
		    uint64_t events, uint64_t bytes)
{
	store_be64(store_be64(store_be32(store_be16(payload, cause), thread), events), bytes);
}
