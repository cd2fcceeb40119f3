#include "collector/ghc/queue.h"

#include <errno.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

/* Only the part that is in use is resident. */
#define RING_SIZE (12u << 20)
#define RELEASE_STEP (256u << 10)

/* Kept free of blocks, for the entries of those that are lost, and for headers. */
#define RESERVE (256u << 10)

/* A capability above this has its blocks queued whole. */
#define PROGRESS_SLOTS 1024
#define OFFSET_BITS 22

/* In the ring, each is followed by `size` bytes. */
struct flush_entry {
	uint8_t marker[WIRE_MARKER_SIZE];
	uint64_t digest; /* of the `skipped` bytes that follow the marker */
	uint32_t skipped, size;
	uint32_t lost_events;
	uint8_t is_block, lost;
};

/* It may be shared with another process, so it has no pointers, and the reader checks all of it. */
struct ghc_queue {
	uint8_t ring[RING_SIZE]; /* first, so that it starts at a page */

	/* Written by the runtime's threads. */
	alignas(64) _Atomic uint64_t head;
	_Atomic uint64_t unrecorded_events; /* lost when not even an entry had room */
	struct ghc_runtime_facts facts;

	/* Written by the collector. */
	alignas(64) _Atomic uint64_t tail;         /* the ring is free before this */
	_Atomic uint64_t progress[PROGRESS_SLOTS]; /* a lap's low bits, then an offset */
};

struct queue_reader {
	struct ghc_feed feed;
	struct ghc_queue *queue;
	bool is_shared;
	uint64_t tail;
	uint64_t next; /* the next byte to read */
	size_t entry_left;
};

size_t ghc_queue_size(void)
{
	return sizeof(struct ghc_queue);
}

struct ghc_runtime_facts *ghc_queue_facts(struct ghc_queue *queue)
{
	return &queue->facts;
}

static size_t before_wrap(uint64_t position, size_t size)
{
	return min_u64(size, RING_SIZE - position % RING_SIZE);
}

static void copy_in(struct ghc_queue *queue, uint64_t position, const void *bytes, size_t size)
{
	size_t first = before_wrap(position, size);

	memcpy(queue->ring + position % RING_SIZE, bytes, first);
	memcpy(queue->ring, (const uint8_t *)bytes + first, size - first);
}

static bool push(struct ghc_queue *queue, const struct flush_entry *entry, const uint8_t *bytes,
		 size_t spare)
{
	uint64_t head = atomic_load_explicit(&queue->head, memory_order_relaxed);
	uint64_t end = head + sizeof(*entry) + entry->size;

	/* Pairs with the release in release_read(): the collector is done with those pages. */
	if (end + spare - atomic_load_explicit(&queue->tail, memory_order_acquire) > RING_SIZE)
		return false;
	copy_in(queue, head, entry, sizeof(*entry));
	copy_in(queue, head + sizeof(*entry), bytes, entry->size);
	/* Pairs with the acquire in waiting(): the collector never reads half an entry. */
	atomic_store_explicit(&queue->head, end, memory_order_release);
	return true;
}

/* How much of the block the collector has. It may get further before it comes to the entry. */
static size_t known_part(struct ghc_queue *queue, const uint8_t *block, size_t size)
{
	const uint16_t slot = wire_read_marker(block).cap + 1;

	if (slot >= PROGRESS_SLOTS)
		return WIRE_MARKER_SIZE;

	uint64_t progress = atomic_load_explicit(&queue->progress[slot], memory_order_relaxed);
	uint64_t offset = progress - (wire_read_marker(block).opened_ns << OFFSET_BITS);

	return offset >= WIRE_MARKER_SIZE && offset <= size ? offset : WIRE_MARKER_SIZE;
}

static void put_block(const struct ghc_queue_writer *writer, const uint8_t *block, size_t size)
{
	struct ghc_queue *queue = writer->queue;
	size_t known = known_part(queue, block, size), skipped = known - WIRE_MARKER_SIZE;
	struct flush_entry entry = {
		.digest = ghc_digest(block + WIRE_MARKER_SIZE, skipped, WIRE_MARKER_SIZE),
		.skipped = skipped,
		.size = size - known,
		.is_block = true,
	};

	memcpy(entry.marker, block, WIRE_MARKER_SIZE);
	if (push(queue, &entry, block + known, RESERVE))
		return;
	entry.skipped = entry.size = 0;
	entry.lost = true;
	entry.lost_events = format_count_events(writer->format, block, size);
	if (push(queue, &entry, block, 0))
		return;

	/* Even the reserve is full. The collector may have taken one byte more than it summed. */
	size_t taken = format_count_events(writer->format, block, min_u64(known + 1, size));

	atomic_fetch_add_explicit(&queue->unrecorded_events, entry.lost_events - taken,
				  memory_order_relaxed);
}

void ghc_queue_put(struct ghc_queue_writer *writer, const uint8_t *bytes, size_t size)
{
	while (writer->format && size >= WIRE_MARKER_SIZE &&
	       load_be16(bytes) == EVENT_BLOCK_MARKER) {
		size_t length = wire_read_marker(bytes).size;

		if (length < WIRE_MARKER_SIZE || length > size)
			break;
		put_block(writer, bytes, length);
		bytes += length;
		size -= length;
	}
	if (!writer->format)
		format_parse(bytes, size, &writer->format);
	if (size)
		push(writer->queue, &(struct flush_entry){.size = size}, bytes, 0);
}

static struct queue_reader *reader_of(struct ghc_feed *feed)
{
	return container_of(feed, struct queue_reader, feed);
}

static uint64_t waiting(struct ghc_feed *feed)
{
	const struct queue_reader *reader = reader_of(feed);

	return atomic_load_explicit(&reader->queue->head, memory_order_acquire) - reader->next;
}

static int pump_entry(struct queue_reader *reader, struct ghc_log *log)
{
	const uint8_t *ring = reader->queue->ring;
	struct flush_entry entry;
	size_t first = before_wrap(reader->next, sizeof(entry));

	memcpy(mempcpy(&entry, ring + reader->next % RING_SIZE, first), ring,
	       sizeof(entry) - first);
	reader->next += sizeof(entry);
	reader->entry_left = entry.size;

	int err = entry.is_block ? ghc_log_write(log, entry.marker, WIRE_MARKER_SIZE) : 0;

	if (!err && entry.skipped)
		err = ghc_log_skip(log, entry.skipped, entry.digest);
	return !err && entry.lost ? ghc_log_lose(log, entry.lost_events) : err;
}

static int pump_bytes(struct queue_reader *reader, struct ghc_log *log, size_t limit)
{
	const uint8_t *bytes = reader->queue->ring + reader->next % RING_SIZE;
	size_t size = before_wrap(reader->next, min_u64(reader->entry_left, limit));

	reader->next += size;
	reader->entry_left -= size;
	return ghc_log_write(log, bytes, size);
}

static void release_read(struct queue_reader *reader)
{
	for (; reader->next - reader->tail >= RELEASE_STEP; reader->tail += RELEASE_STEP)
		madvise(reader->queue->ring + reader->tail % RING_SIZE, RELEASE_STEP,
			reader->is_shared ? MADV_REMOVE : MADV_DONTNEED);
	atomic_store_explicit(&reader->queue->tail, reader->tail, memory_order_release);
}

static int report_unrecorded(struct ghc_queue *queue, struct ghc_log *log)
{
	uint64_t events =
		atomic_exchange_explicit(&queue->unrecorded_events, 0, memory_order_relaxed);

	if (!events)
		return 0;

	struct ghc_cap_reader *global = ghc_log_cap_reader(log, CAP_NONE);

	return global ? stream_inject_loss(global->stream, clock_now_ns() - log->origin_ns,
					   LOSS_BACKLOG, 0, events, 0)
		      : -ENOMEM;
}

static ssize_t pump(struct ghc_feed *feed, struct ghc_log *log, size_t limit)
{
	struct queue_reader *reader = reader_of(feed);
	const uint64_t size = waiting(feed);
	const uint64_t start = reader->next, end = start + min_u64(size, limit);
	int err = size > RING_SIZE ? -EBADMSG : 0;

	while (!err && reader->next < end)
		err = reader->entry_left ? pump_bytes(reader, log, end - reader->next)
					 : pump_entry(reader, log);
	release_read(reader);
	if (!err && log->format && !waiting(feed))
		err = report_unrecorded(reader->queue, log);
	return err ? err : (ssize_t)(reader->next - start);
}

static void note_progress(struct ghc_feed *feed, const struct ghc_cap_reader *cap_reader)
{
	const uint16_t slot = cap_reader->cap + 1;

	if (slot < PROGRESS_SLOTS)
		atomic_store_explicit(&reader_of(feed)->queue->progress[slot],
				      cap_reader->lap << OFFSET_BITS | cap_reader->summed,
				      memory_order_relaxed);
}

static void destroy(struct ghc_feed *feed)
{
	struct queue_reader *reader = reader_of(feed);

	if (reader->is_shared)
		munmap(reader->queue, sizeof(*reader->queue));
	free(reader);
}

int ghc_queue_read(struct ghc_queue *queue, bool is_shared, struct ghc_feed **out)
{
	struct queue_reader *reader = malloc(sizeof(*reader));

	if (!reader)
		return -ENOMEM;
	*reader = (struct queue_reader){{waiting, pump, note_progress, destroy}, queue, is_shared};
	*out = &reader->feed;
	return 0;
}
