#include "collector/ghc/queue.h"

#include <errno.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "base/pages.h"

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
	bool is_block, lost;
};

struct ghc_queue {
	uint8_t ring[RING_SIZE]; /* first, so that it starts at a page */
	struct ghc_feed feed;

	/* Written by the runtime's threads. */
	alignas(64) _Atomic uint64_t head;
	_Atomic uint64_t unrecorded_events; /* lost when not even an entry had room */
	struct format *format;

	/* Written by the collector. */
	alignas(64) _Atomic uint64_t tail; /* the ring is free before this */
	uint64_t next;                     /* the next byte to read */
	size_t entry_left;
	_Atomic uint64_t progress[PROGRESS_SLOTS]; /* a lap's low bits, then an offset */
};

static _Atomic uint64_t *progress_of(struct ghc_queue *queue, uint16_t cap)
{
	uint16_t slot = cap + 1;

	return slot < PROGRESS_SLOTS ? &queue->progress[slot] : NULL;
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
	_Atomic uint64_t *slot = progress_of(queue, wire_read_marker(block).cap);
	uint64_t progress = slot ? atomic_load_explicit(slot, memory_order_relaxed) : 0;
	uint64_t offset = progress - (wire_read_marker(block).opened_ns << OFFSET_BITS);

	return offset >= WIRE_MARKER_SIZE && offset <= size ? offset : WIRE_MARKER_SIZE;
}

static void put_block(struct ghc_queue *queue, const uint8_t *block, size_t size)
{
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
	entry.lost_events = format_count_events(queue->format, block, size);
	if (push(queue, &entry, block, 0))
		return;

	/* Even the reserve is full. The collector may have taken one byte more than it summed. */
	size_t taken = format_count_events(queue->format, block, min_u64(known + 1, size));

	atomic_fetch_add_explicit(&queue->unrecorded_events, entry.lost_events - taken,
				  memory_order_relaxed);
}

void ghc_queue_put(struct ghc_queue *queue, const uint8_t *bytes, size_t size)
{
	while (queue->format && size >= WIRE_MARKER_SIZE &&
	       load_be16(bytes) == EVENT_BLOCK_MARKER) {
		size_t length = wire_read_marker(bytes).size;

		if (length < WIRE_MARKER_SIZE || length > size)
			break;
		put_block(queue, bytes, length);
		bytes += length;
		size -= length;
	}
	if (!queue->format)
		format_parse(bytes, size, &queue->format);
	if (size)
		push(queue, &(struct flush_entry){.size = size}, bytes, 0);
}

static uint64_t waiting(struct ghc_feed *feed)
{
	struct ghc_queue *queue = container_of(feed, struct ghc_queue, feed);

	return atomic_load_explicit(&queue->head, memory_order_acquire) - queue->next;
}

static int pump_entry(struct ghc_queue *queue, struct ghc_log *log)
{
	struct flush_entry entry;
	size_t first = before_wrap(queue->next, sizeof(entry));

	memcpy(mempcpy(&entry, queue->ring + queue->next % RING_SIZE, first), queue->ring,
	       sizeof(entry) - first);
	queue->next += sizeof(entry);
	queue->entry_left = entry.size;

	int err = entry.is_block ? ghc_log_write(log, entry.marker, WIRE_MARKER_SIZE) : 0;

	if (!err && entry.skipped)
		err = ghc_log_skip(log, entry.skipped, entry.digest);
	return !err && entry.lost ? ghc_log_lose(log, entry.lost_events) : err;
}

static int pump_bytes(struct ghc_queue *queue, struct ghc_log *log, size_t limit)
{
	const uint8_t *bytes = queue->ring + queue->next % RING_SIZE;
	size_t size = before_wrap(queue->next, min_u64(queue->entry_left, limit));

	queue->next += size;
	queue->entry_left -= size;
	return ghc_log_write(log, bytes, size);
}

static void release_read(struct ghc_queue *queue)
{
	uint64_t tail = atomic_load_explicit(&queue->tail, memory_order_relaxed);

	for (; queue->next - tail >= RELEASE_STEP; tail += RELEASE_STEP)
		madvise(queue->ring + tail % RING_SIZE, RELEASE_STEP, MADV_DONTNEED);
	atomic_store_explicit(&queue->tail, tail, memory_order_release);
}

static int report_unrecorded(struct ghc_queue *queue, struct ghc_log *log)
{
	uint64_t events =
		atomic_exchange_explicit(&queue->unrecorded_events, 0, memory_order_relaxed);

	if (!events)
		return 0;

	struct ghc_cap_reader *reader = ghc_log_cap_reader(log, CAP_NONE);

	return reader ? stream_inject_loss(reader->stream, clock_now_ns() - log->origin_ns,
					   LOSS_BACKLOG, 0, events, 0)
		      : -ENOMEM;
}

static ssize_t pump(struct ghc_feed *feed, struct ghc_log *log, size_t limit)
{
	struct ghc_queue *queue = container_of(feed, struct ghc_queue, feed);
	const uint64_t start = queue->next, end = start + min_u64(waiting(feed), limit);
	int err = 0;

	while (!err && queue->next < end)
		err = queue->entry_left ? pump_bytes(queue, log, end - queue->next)
					: pump_entry(queue, log);
	release_read(queue);
	if (!err && log->format && !waiting(feed))
		err = report_unrecorded(queue, log);
	return err ? err : (ssize_t)(queue->next - start);
}

static void note_progress(struct ghc_feed *feed, const struct ghc_cap_reader *reader)
{
	_Atomic uint64_t *slot =
		progress_of(container_of(feed, struct ghc_queue, feed), reader->cap);

	if (slot)
		atomic_store_explicit(slot, reader->lap << OFFSET_BITS | reader->summed,
				      memory_order_relaxed);
}

/* The runtime's threads may go on flushing until the process ends. */
static void leave(struct ghc_feed *feed UNUSED)
{
}

int ghc_queue_create(struct ghc_queue **out)
{
	struct ghc_queue *queue = pages_reserve(sizeof(*queue));

	if (!queue)
		return -errno;
	queue->feed = (struct ghc_feed){waiting, pump, note_progress, leave, NULL};
	*out = queue;
	return 0;
}

void ghc_queue_destroy(struct ghc_queue *queue)
{
	if (!queue)
		return;
	format_destroy(queue->format);
	munmap(queue, sizeof(*queue));
}

struct ghc_feed *ghc_queue_feed(struct ghc_queue *queue)
{
	return &queue->feed;
}
