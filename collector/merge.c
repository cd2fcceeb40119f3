#include "collector/merge.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "collector/stream_state.h"

/* A batch ends with the event that passes this size. It stays in the second-level cache. */
#define BATCH_BYTES (128 * 1024)
#define SHORT_PAYLOAD 32

/* A stream's events that are ready, as an item of the heap. */
struct head {
	uint64_t time_ns; /* next->time_ns */
	const struct stream_entry *next, *stop;
	struct stream *stream;
};

struct merge {
	struct buffer streams; /* of struct stream * */
	struct buffer heads;   /* has room for a head per stream, and one more */
};

int merge_create(struct merge **out)
{
	*out = calloc(1, sizeof(**out));
	return *out ? 0 : -ENOMEM;
}

static void stream_destroy(struct stream *stream)
{
	buffer_finish(&stream->bytes);
	buffer_finish(&stream->entries);
	free(stream);
}

void merge_destroy(struct merge *merge)
{
	if (!merge)
		return;
	for (size_t i = 0; i < BUFFER_COUNT(&merge->streams, struct stream *); i++)
		stream_destroy(BUFFER_ITEMS(&merge->streams, struct stream *)[i]);
	buffer_finish(&merge->streams);
	buffer_finish(&merge->heads);
	free(merge);
}

int merge_add_stream(struct merge *merge, const struct format *format, uint16_t cap,
		     struct stream **out)
{
	size_t count = BUFFER_COUNT(&merge->streams, struct stream *);
	struct stream *stream = malloc(sizeof(*stream));

	if (!stream || !buffer_extend_to(&merge->heads, (count + 2) * sizeof(struct head)) ||
	    !buffer_append(&merge->streams, &stream, sizeof(stream))) {
		free(stream);
		return -ENOMEM;
	}
	*stream = (struct stream){
		.format = format,
		.cap = cap,
		.latest_ns = INT64_MAX,
		.gc_since_ns = TIME_NEVER,
	};
	*out = stream;
	return 0;
}

void merge_close_stream(struct merge *merge UNUSED, struct stream *stream)
{
	stream->closed = true;
}

size_t merge_held_bytes(const struct merge *merge)
{
	size_t size = 0;

	for (size_t i = 0; i < BUFFER_COUNT(&merge->streams, struct stream *); i++) {
		const struct stream *stream = BUFFER_ITEMS(&merge->streams, struct stream *)[i];

		if (stream_waiting(stream))
			size += stream_backlog(stream) +
				stream_waiting(stream) * sizeof(struct stream_entry);
	}
	return size;
}

int event_batch_init(struct event_batch *batch, bool with_offsets)
{
	*batch = (struct event_batch){
		.bytes = calloc(1, BATCH_BYTES + event_stride(EVENT_PAYLOAD_MAX) + EVENT_OVERREAD),
	};
	if (with_offsets)
		batch->offsets = calloc(BATCH_BYTES / sizeof(struct event), sizeof(uint64_t));
	return !batch->bytes || (with_offsets && !batch->offsets) ? -ENOMEM : 0;
}

void event_batch_finish(struct event_batch *batch)
{
	free(batch->bytes);
	free(batch->offsets);
	*batch = (struct event_batch){0};
}

/* False if the stream has nothing ready. One that has more to read keeps room to reorder. */
static bool head_load(struct head *head, struct stream *stream)
{
	while (stream->refill && stream_waiting(stream) <= STREAM_REORDER_DEPTH)
		stream->refill(stream);

	size_t ready = stream_waiting(stream) - (stream->refill ? STREAM_REORDER_DEPTH : 0);

	if (!ready)
		return false;
	head->next = BUFFER_ITEMS(&stream->entries, struct stream_entry) + stream->taken;
	head->stop = head->next + ready;
	head->time_ns = head->next->time_ns;
	head->stream = stream;
	return true;
}

static void head_store(const struct head *head)
{
	head->stream->taken =
		head->next - BUFFER_ITEMS(&head->stream->entries, struct stream_entry);
}

static ALWAYS_INLINE bool head_precedes(const struct head *a, const struct head *b)
{
	if (unlikely(a->time_ns == b->time_ns))
		return a->next->offset < b->next->offset;
	return a->time_ns < b->time_ns;
}

/* Puts `head` at `at` or below it, in a binary heap. */
static ALWAYS_INLINE void sift(struct head *heap, size_t count, size_t at, struct head head)
{
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && head_precedes(&heap[child + 1], &heap[child]);
		if (!head_precedes(&heap[child], &head))
			break;
		heap[at] = heap[child];
	}
	heap[at] = head;
}

/* Makes a heap of the streams that have events, and frees those that are done. */
static size_t gather(struct merge *merge, struct head *heap)
{
	struct stream **streams = BUFFER_ITEMS(&merge->streams, struct stream *);
	size_t kept = 0, count = 0;

	for (size_t i = 0; i < BUFFER_COUNT(&merge->streams, struct stream *); i++) {
		bool ready = head_load(&heap[count], streams[i]);

		count += ready;
		if (!ready && streams[i]->closed)
			stream_destroy(streams[i]);
		else
			streams[kept++] = streams[i];
	}
	merge->streams.size = kept * sizeof(*streams);
	for (size_t i = count / 2; i-- > 0;)
		sift(heap, count, i, heap[i]);
	return count;
}

static ALWAYS_INLINE uint8_t *put_event(uint8_t *out, const struct stream_entry *entry,
					const uint8_t *bytes, uint16_t cap)
{
	struct event *event = (void *)out;
	size_t size = entry->size;

	*event = (struct event){entry->time_ns, entry->type, cap, size};
	memcpy(event->payload, bytes + entry->at, SHORT_PAYLOAD);
	if (unlikely(size > SHORT_PAYLOAD))
		memcpy(event->payload, bytes + entry->at, size);
	return out + event_stride(size);
}

bool merge_next(struct merge *merge, uint64_t before_ns, struct event_batch *batch)
{
	struct head *heap = BUFFER_ITEMS(&merge->heads, struct head);
	size_t count = gather(merge, heap), events = 0;
	uint8_t *out = batch->bytes, *full = out + BATCH_BYTES;
	uint64_t *offsets = batch->offsets;

	while (count && out < full && heap->time_ns < before_ns) {
		/* The first stream has its turn until another's next event is due. */
		struct head next, first = *heap;
		const uint8_t *bytes = first.stream->bytes.bytes;
		uint16_t cap = first.stream->cap;
		uint64_t until_ns = before_ns;

		if (count > 1)
			until_ns = min_u64(until_ns, heap[1].time_ns);
		if (count > 2)
			until_ns = min_u64(until_ns, heap[2].time_ns);
		do {
			if (unlikely(offsets))
				offsets[events] = first.next->offset;
			out = put_event(out, first.next++, bytes, cap);
			events++;
		} while (first.next < first.stop &&
			 (first.time_ns = first.next->time_ns) < until_ns && out < full);

		if (unlikely(first.next == first.stop)) {
			next = first;
			head_store(&next);
			first = head_load(&next, next.stream) ? next : heap[--count];
		}
		sift(heap, count, 0, first);
	}
	for (size_t i = 0; i < count; i++)
		head_store(&heap[i]);
	batch->size = out - batch->bytes;
	batch->count = events;
	return events;
}
