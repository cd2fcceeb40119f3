#include "eventlog/run.h"

#define RUN_HEAD sizeof(struct native_run_layout)
#define OTHER_HEAD 4 /* u16 type, u16 size */

/* Where the entry ends, with all that follows its number. NULL if it makes no sense. */
static const uint8_t *entry_end(struct run_entry entry, const uint8_t *end)
{
	if (entry.code == RUN_CODE_OTHER) {
		const uint16_t type = load_be16(entry.next), size = load_be16(entry.next + 2);

		if (type < EVENT_SPAN_BEGIN || type == EVENT_NATIVE_RUN || size > RUN_FIELDS_MAX ||
		    end - entry.next < OTHER_HEAD + size)
			return NULL;
		return entry.next + OTHER_HEAD + size;
	}
	return entry.next <= end ? entry.next : NULL;
}

const struct event *run_next(struct run_reader *reader, union run_event *room)
{
	struct event *event = &room->event;

	while (reader->at < reader->end) {
		const struct run_entry entry = run_entry_load(reader->at);
		const uint8_t *next = entry_end(entry, reader->end);

		if (unlikely(!next)) {
			const struct payload loss = PAYLOAD(lost, .cause = LOSS_DAMAGE,
							    .bytes = reader->end - reader->at);

			*event = (struct event){reader->time_ns, loss.type, CAP_NONE,
						loss.head_size};
			payload_store(event->payload, &loss);
			reader->at = reader->end;
			return event;
		}
		reader->at = next;
		if (entry.code == RUN_CODE_THREAD) {
			reader->thread = entry.number;
			continue;
		}
		reader->time_ns += entry.number;

		uint8_t *fields = store_be32(event->payload, reader->thread);

		if (likely(entry.code >= RUN_CODE_SPANS)) {
			*event = (struct event){reader->time_ns, EVENT_SPAN_BEGIN + entry.code % 2,
						CAP_NONE, sizeof(struct span_begin_layout)};
			store_be32(fields, entry.code / 2);
		} else {
			const size_t size = next - entry.next - OTHER_HEAD;

			*event = (struct event){reader->time_ns, load_be16(entry.next), CAP_NONE,
						4 + size};
			memcpy(fields, entry.next + OTHER_HEAD, size);
		}
		return event;
	}
	return NULL;
}

static void store_head(uint8_t *payload, uint32_t thread, uint64_t length_ns)
{
	store_be32(store_be32(payload, thread), length_ns);
}

size_t run_split(uint8_t *payload, size_t size, uint64_t *time_ns, uint64_t until_ns,
		 struct event *front)
{
	const uint8_t *const end = payload + size;
	const uint64_t end_ns = *time_ns + load_be32(payload + 4);
	uint32_t thread = load_be32(payload);
	uint64_t front_ns = *time_ns;

	*front = (struct event){*time_ns, EVENT_NATIVE_RUN, CAP_NONE, RUN_HEAD};
	/* What makes no sense stays in the front, whose reader reports it. */
	for (const uint8_t *at = payload + RUN_HEAD, *next; end_ns >= until_ns && at < end;
	     at = next) {
		const struct run_entry entry = run_entry_load(at);

		next = entry_end(entry, end);
		if (!next)
			break;
		if (entry.code == RUN_CODE_THREAD) {
			thread = entry.number;
		} else if (front->size == RUN_HEAD || front_ns + entry.number < until_ns) {
			front_ns += entry.number;
			front->size = next - payload;
		} else {
			const size_t offset = at - payload - RUN_HEAD;

			memcpy(front->payload, payload, front->size);
			store_head(front->payload, load_be32(payload), front_ns - front->time_ns);
			*time_ns = front_ns + entry.number;
			memset(payload + offset + RUN_HEAD + 2, 0, entry.next - at - 2);
			store_head(payload + offset, thread, max_u64(end_ns, *time_ns) - *time_ns);
			return offset;
		}
	}
	memcpy(front->payload, payload, size);
	return front->size = size;
}

struct event_batch event_batch_expand(const struct event_batch *batch, struct buffer *room)
{
	union run_event entry_room;
	size_t count = 0;

	room->size = 0;
	event_batch_for_each (event, batch) {
		if (event->type != EVENT_NATIVE_RUN) {
			event_append(room, *event, event->payload);
			count++;
			continue;
		}

		struct run_reader reader = run_read(event);

		for (const struct event *entry; (entry = run_next(&reader, &entry_room)); count++)
			event_append(room, *entry, entry->payload);
	}
	return room->failed ? (struct event_batch){0}
			    : (struct event_batch){room->bytes, room->size, count};
}

void run_writer_add(struct run_writer *writer, uint16_t type, uint64_t time_ns, const void *fields,
		    size_t size)
{
	const bool is_span = type <= EVENT_SPAN_END && size == 4 && load_be32(fields) &&
			     load_be32(fields) < RUN_SITE_LIMIT;
	uint8_t *at = run_entry_store(writer->bytes + writer->size,
				      is_span ? 2 * load_be32(fields) + (type == EVENT_SPAN_END)
					      : RUN_CODE_OTHER,
				      time_ns - writer->last_ns);

	if (!is_span)
		at = mempcpy(store_be16(store_be16(at, type), size), fields, size);
	writer->size = at - writer->bytes;
	writer->last_ns = time_ns;
}

size_t run_writer_take(struct run_writer *writer)
{
	const size_t size = writer->size;

	store_be32(writer->bytes + 4, writer->last_ns - writer->start_ns);
	writer->size = 0;
	return size;
}
