#include "collector/merge.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "collector/stream_state.h"
#include "eventlog/run.h"

/* A batch ends with the event that passes this size. It stays in the second-level cache. */
#define BATCH_BYTES (128 * 1024)
#define PREFETCH_BYTES 1024 /* the core that read the batch last may still have its lines */
#define SHORT_PAYLOAD 32
#define LONG_TURN 32 /* events of one stream in a row, which a simpler loop moves faster */

/* A stream's events that are ready, as an item of the heap. */
struct head {
	uint64_t time_ns; /* next->time_ns */
	const struct stream_entry *next, *stop;
	struct stream *stream;
};

/* A head with no events. It sinks to the bottom of the heap. */
static const struct stream_entry no_entry = {.time_ns = TIME_NEVER};
static const struct head no_head = {TIME_NEVER, &no_entry};

struct merge {
	struct buffer streams; /* of struct stream * */
	struct buffer heads;   /* has room for a head per stream, and one more */
	uint64_t passed_ns;    /* an event that comes now and is earlier than this is late */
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

/* A stream that has more to read keeps its last events back, so that they can be reordered. */
static struct head head_load(struct stream *stream)
{
	while (stream->refill && stream_waiting(stream) <= STREAM_REORDER_DEPTH)
		stream->refill(stream);

	size_t ready = stream_waiting(stream) - (stream->refill ? STREAM_REORDER_DEPTH : 0);

	if (!ready)
		return no_head;

	const struct stream_entry *next =
		BUFFER_ITEMS(&stream->entries, struct stream_entry) + stream->taken;

	return (struct head){next->time_ns, next, next + ready, stream};
}

static void head_store(const struct head *head)
{
	if (head->stream)
		head->stream->taken =
			head->next - BUFFER_ITEMS(&head->stream->entries, struct stream_entry);
}

static ALWAYS_INLINE bool head_precedes(const struct head *a, const struct head *b)
{
	if (unlikely(a->time_ns == b->time_ns))
		return a->next->offset < b->next->offset;
	return a->time_ns < b->time_ns;
}

/* Moves the head at `at` down to its place in a binary heap. */
static ALWAYS_INLINE void sift(struct head *heap, size_t count, size_t at)
{
	const struct head head = heap[at];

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
		heap[count] = head_load(streams[i]);

		bool ready = heap[count].stream;

		count += ready;
		if (!ready && streams[i]->closed)
			stream_destroy(streams[i]);
		else
			streams[kept++] = streams[i];
	}
	merge->streams.size = kept * sizeof(*streams);
	for (size_t i = count / 2; i-- > 0;)
		sift(heap, count, i);
	heap[count] = no_head;
	return count;
}

/* Exchanges two words if `mask` is all ones, and not if it is 0. */
#define SWAP_IF(mask, a, b)                                                                        \
	do {                                                                                       \
		uintptr_t difference = ((uintptr_t)(a) ^ (uintptr_t)(b)) & (mask);                 \
		(a) = (typeof(a))((uintptr_t)(a) ^ difference);                                    \
		(b) = (typeof(b))((uintptr_t)(b) ^ difference);                                    \
	} while (0)

/*
 * Moves the next event of `head` to the batch, then events of both heads while they are earlier
 * than `until_ns`. It stops at equal times, at a run, and when a head has no more.
 *
 * Busy capabilities take turns in an order that the processor cannot predict, so the choice
 * between the two heads is made with no branch. Without `takes_turns`, only `head` gives events.
 */
static ALWAYS_INLINE void merge_pair(struct head *head, struct head *other, uint64_t until_ns,
				     struct event_batch *batch, uint64_t *offsets, bool takes_turns)
{
	const struct stream_entry *next = head->next, *other_next = other->next;
	uint64_t time_ns = head->time_ns, other_ns = other->time_ns;
	uint8_t *out = batch->bytes + batch->size, *full = batch->bytes + BATCH_BYTES;
	size_t count = batch->count;

	do {
		const struct stream *stream = head->stream;
		const uint8_t *payload = stream->bytes.bytes + next->at;
		struct event *event = (void *)out;
		size_t size = next->size;

		if (unlikely(next->type == EVENT_NATIVE_RUN))
			break;
		if (offsets)
			offsets[count] = next->offset;
		prefetch_for_writing(out + PREFETCH_BYTES);
		*event = (struct event){time_ns, next->type, stream->cap, size};
		memcpy(event->payload, payload, SHORT_PAYLOAD);
		if (unlikely(size > SHORT_PAYLOAD))
			memcpy(event->payload, payload, size);
		out += event_stride(size);
		count++;
		if (unlikely(++next == head->stop) ||
		    unlikely((time_ns = next->time_ns) == other_ns))
			break;

		uintptr_t other_is_first = -(uintptr_t)(takes_turns && other_ns < time_ns);

		SWAP_IF(other_is_first, next, other_next);
		SWAP_IF(other_is_first, time_ns, other_ns);
		SWAP_IF(other_is_first, head, other);
	} while (time_ns < until_ns && out < full);

	head->next = next;
	other->next = other_next;
	batch->size = out - batch->bytes;
	batch->count = count;
}

/* Moves the part of a run that is before `until_ns` to the batch, or at least its first entry. */
static NOINLINE void merge_run(struct head *head, uint64_t until_ns, struct event_batch *batch)
{
	struct stream_entry *entry = (struct stream_entry *)head->next;
	struct event *front = (void *)(batch->bytes + batch->size);
	size_t taken = run_split(head->stream->bytes.bytes + entry->at, entry->size,
				 &entry->time_ns, until_ns, front);

	if (batch->offsets)
		batch->offsets[batch->count] = entry->offset;
	batch->size += event_stride(front->size);
	batch->count++;
	entry->at += taken;
	entry->size -= taken;
	head->next += !entry->size;
}

/* Puts a head that has given up events back in order. */
static ALWAYS_INLINE void head_update(struct head *heap, size_t count, size_t at)
{
	if (unlikely(heap[at].next == heap[at].stop)) {
		head_store(&heap[at]);
		heap[at] = head_load(heap[at].stream);
	}
	heap[at].time_ns = heap[at].next->time_ns;
	sift(heap, count, at);
}

bool merge_next(struct merge *merge, uint64_t before_ns, struct event_batch *batch)
{
	struct head *heap = BUFFER_ITEMS(&merge->heads, struct head);
	size_t count = heap ? gather(merge, heap) : 0;

	batch->size = batch->count = 0;
	while (count && batch->size < BATCH_BYTES && heap->time_ns < before_ns) {
		size_t second = count > 2 && head_precedes(&heap[2], &heap[1]) ? 2 : 1;
		/* The third earliest head is the second's sibling, or one of its children. */
		const size_t thirds[] = {3 - second, 2 * second + 1, 2 * second + 2};
		uint64_t until_ns = before_ns;

		for (size_t i = 0; i < ARRAY_SIZE(thirds); i++)
			until_ns = min_u64(until_ns, heap[min_u64(thirds[i], count)].time_ns);
		/* A late run goes an entry at a time, as a late event's time gets changed. */
		if (unlikely(heap->next->type == EVENT_NATIVE_RUN))
			merge_run(heap,
				  heap->time_ns < merge->passed_ns
					  ? 0
					  : min_u64(until_ns, heap[second].time_ns),
				  batch);
		else if (unlikely(batch->offsets))
			merge_pair(heap, &heap[second], until_ns, batch, batch->offsets, true);
		else if (heap->stop - heap->next > LONG_TURN &&
			 heap->next[LONG_TURN].time_ns < heap[second].time_ns)
			merge_pair(heap, &heap[second], min_u64(until_ns, heap[second].time_ns),
				   batch, NULL, false);
		else
			merge_pair(heap, &heap[second], until_ns, batch, NULL, true);
		head_update(heap, count, second);
		head_update(heap, count, 0);
	}
	for (size_t i = 0; i < count; i++)
		head_store(&heap[i]);
	if (!batch->count && before_ns != TIME_NEVER)
		merge->passed_ns = max_u64(merge->passed_ns, before_ns);
	return batch->count;
}
