#include "live/flight.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "eventlog/packing.h"

#define BLOCK_BYTES (68 * 1024)
#define CHECKPOINTS 32 /* in a full ring, if they are small */
#define READ_BYTES (64 * 1024)
#define NO_CHECKPOINT UINT32_MAX

/* Mapped, so that it is touched only as it fills, and stays out of the host's heap. */
struct block {
	/* Each reader lowers it with release; the ring loads it with acquire before any reuse. */
	atomic_uint readers;
	uint8_t bytes[BLOCK_BYTES - sizeof(atomic_uint)];
};
_Static_assert(BLOCK_BYTES > EVENT_PAYLOAD_MAX + 2 * PACKING_OVERHEAD, "any event fits a block");

/* A block, and how far it was filled. At most one checkpoint starts in it. */
struct filled_block {
	struct block *block;
	uint32_t size, checkpoint_at;
	uint64_t checkpoint_ns;
};

struct clip_reader {
	struct clip *clip;
	bool consume, skipping;
	size_t index, at;
	struct packing packing;
	_Alignas(struct event) uint8_t events[READ_BYTES + BLOCK_BYTES];
};

static size_t count_of(const struct buffer *pieces)
{
	return BUFFER_COUNT(pieces, struct filled_block);
}

static struct filled_block *piece_at(const struct buffer *pieces, size_t index)
{
	return BUFFER_ITEMS(pieces, struct filled_block) + index;
}

static bool is_read(struct block *block)
{
	return atomic_load_explicit(&block->readers, memory_order_acquire);
}

/* Frees the lent blocks that have come back, and returns the size of the others. */
static uint64_t lent_bytes(struct flight *flight)
{
	struct block **blocks = BUFFER_ITEMS(&flight->lent, struct block *);
	size_t kept = 0;

	for (size_t i = 0; i < BUFFER_COUNT(&flight->lent, struct block *); i++) {
		if (is_read(blocks[i]))
			blocks[kept++] = blocks[i];
		else
			munmap(blocks[i], BLOCK_BYTES);
	}
	flight->lent.size = kept * sizeof(*blocks);
	return kept * BLOCK_BYTES;
}

/* Drops the oldest blocks until `count` are left. Returns one to use again, or NULL. */
static struct block *shorten(struct flight *flight, size_t count)
{
	size_t dropped = count_of(&flight->pieces) - min_u64(count, count_of(&flight->pieces));
	struct block *spare = NULL;

	for (size_t i = 0; i < dropped; i++) {
		struct block *block = piece_at(&flight->pieces, i)->block;

		if (is_read(block))
			buffer_append(&flight->lent, &block, sizeof(block));
		else if (spare)
			munmap(block, BLOCK_BYTES);
		else
			spare = block;
	}
	buffer_drop_front(&flight->pieces, dropped * sizeof(struct filled_block));
	return spare;
}

static void shrink(struct flight *flight, uint64_t size_bytes)
{
	struct block *spare = shorten(flight, size_bytes / BLOCK_BYTES);

	if (spare)
		munmap(spare, BLOCK_BYTES);
	lent_bytes(flight);
	if (!size_bytes) {
		free(flight->packing);
		flight->packing = NULL;
		flight->until_checkpoint_bytes = 0;
	}
}

void flight_resize(struct flight *flight, uint64_t size_bytes)
{
	if (size_bytes != flight->size_bytes) {
		flight->until_checkpoint_bytes = 0;
		flight->has_wrapped = false;
	}
	flight->size_bytes = size_bytes;
	shrink(flight, size_bytes);
}

void flight_finish(struct flight *flight)
{
	flight_resize(flight, 0);
	buffer_finish(&flight->pieces);
	buffer_finish(&flight->lent);
}

/* The ring gives way to lent blocks, so that the two together never pass 1.5 times the size. */
static struct filled_block *add_piece(struct flight *flight)
{
	uint64_t size = flight->size_bytes, lent = min_u64(lent_bytes(flight), size);
	struct block *block =
		shorten(flight, min_u64(size, size + size / 4 - lent) / BLOCK_BYTES - 1);

	flight->has_wrapped |= block != NULL;
	if (!block)
		block = mmap(NULL, BLOCK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			     -1, 0);
	if (block == MAP_FAILED)
		return NULL;

	struct filled_block *piece = buffer_append(
		&flight->pieces, &(struct filled_block){block, 0, NO_CHECKPOINT}, sizeof(*piece));

	if (!piece)
		munmap(block, BLOCK_BYTES);
	return piece;
}

static struct filled_block *last_piece(const struct flight *flight)
{
	size_t count = count_of(&flight->pieces);

	return count ? piece_at(&flight->pieces, count - 1) : NULL;
}

/* Returns the bytes taken. If memory runs out the recorder is emptied, so it never has a gap. */
static uint64_t put(struct flight *flight, struct event_batch events)
{
	uint64_t taken = 0;

	for (struct filled_block *piece = last_piece(flight); piece; piece = add_piece(flight)) {
		uint8_t *bytes = piece->block->bytes, *at = bytes + piece->size;
		size_t size = packing_put(flight->packing, &events, at,
					  bytes + sizeof(piece->block->bytes)) -
			      at;

		piece->size += size;
		taken += size;
		if (!events.size)
			return taken;
	}
	shrink(flight, 0);
	return taken;
}

/* A large checkpoint puts off the next one, which bounds their share of the time and the room. */
static void put_checkpoint(struct flight *flight)
{
	struct filled_block *piece = last_piece(flight);
	struct buffer events = {0};

	if (!piece || piece->checkpoint_at != NO_CHECKPOINT)
		piece = add_piece(flight);
	if (!flight->packing)
		flight->packing = malloc(sizeof(*flight->packing));
	if (!piece || !flight->packing || analyzer_write_checkpoint(flight->analyzer, &events)) {
		shrink(flight, 0);
	} else {
		memset(flight->packing, 0, sizeof(*flight->packing));
		piece->checkpoint_at = piece->size;
		piece->checkpoint_ns = analyzer_now_ns(flight->analyzer);

		uint64_t size = put(flight, (struct event_batch){events.bytes, events.size});

		flight->until_checkpoint_bytes =
			max_u64(max_u64(flight->size_bytes / CHECKPOINTS, BLOCK_BYTES + 2 * size),
				min_u64(8 * size, flight->size_bytes / 3));
	}
	buffer_finish(&events);
}

void flight_feed(struct flight *flight, const struct event_batch *batch)
{
	if (!flight->size_bytes)
		return;
	if (!flight->until_checkpoint_bytes || !flight->packing)
		put_checkpoint(flight);
	if (!batch->size)
		return;

	/* Late events count as of the analyzer's time, so the recorder's must come as far. */
	struct event clock[1 + EVENT_OVERREAD / sizeof(struct event)] = {
		{analyzer_now_ns(flight->analyzer), EVENT_CLOCK, CAP_NONE}};

	if (flight->packing && flight->packing->time_ns < clock->time_ns &&
	    ((const struct event *)(void *)batch->bytes)->time_ns < clock->time_ns)
		put(flight, (struct event_batch){(uint8_t *)clock, sizeof(*clock)});

	uint64_t size = flight->packing ? put(flight, *batch) : 0;

	flight->until_checkpoint_bytes -= min_u64(size, flight->until_checkpoint_bytes);
}

static const struct filled_block *find_start(const struct flight *flight, uint64_t from_ns)
{
	const struct filled_block *start = NULL;

	for (size_t i = 0; i < count_of(&flight->pieces); i++) {
		const struct filled_block *piece = piece_at(&flight->pieces, i);

		if (piece->checkpoint_at == NO_CHECKPOINT)
			continue;
		if (start && piece->checkpoint_ns >= from_ns)
			break;
		start = piece;
	}
	return start;
}

uint64_t flight_since_ns(const struct flight *flight)
{
	const struct filled_block *start = find_start(flight, 0);

	return start ? start->checkpoint_ns : TIME_NEVER;
}

int flight_clip(struct flight *flight, uint64_t from_ns, struct clip *out)
{
	const struct filled_block *start = find_start(flight, from_ns);

	*out = (struct clip){0};
	if (!start)
		return -ENODATA;
	if (lent_bytes(flight) > flight->size_bytes)
		return -EBUSY;
	if (!buffer_append(&out->pieces, start, (last_piece(flight) + 1 - start) * sizeof(*start)))
		return -ENOMEM;
	out->start_ns = start->checkpoint_ns;
	for (size_t i = 0; i < count_of(&out->pieces); i++)
		atomic_fetch_add_explicit(&start[i].block->readers, 1, memory_order_relaxed);
	return 0;
}

static void let_go(struct filled_block *piece)
{
	if (piece->block)
		atomic_fetch_sub_explicit(&piece->block->readers, 1, memory_order_release);
	piece->block = NULL;
}

void clip_finish(struct clip *clip)
{
	for (size_t i = 0; i < count_of(&clip->pieces); i++)
		let_go(piece_at(&clip->pieces, i));
	buffer_finish(&clip->pieces);
}

struct clip_reader *clip_reader_create(struct clip *clip, bool consume)
{
	struct clip_reader *reader = calloc(1, sizeof(*reader));

	if (!reader)
		return NULL;
	reader->clip = clip;
	reader->consume = consume;
	reader->at = piece_at(&clip->pieces, 0)->checkpoint_at;
	return reader;
}

void clip_reader_destroy(struct clip_reader *reader)
{
	free(reader);
}

bool clip_read(struct clip_reader *reader, uint64_t before_ns, struct event_batch *batch)
{
	const struct buffer *pieces = &reader->clip->pieces;
	size_t size = 0;

	while (size < READ_BYTES && reader->index < count_of(pieces)) {
		struct filled_block *piece = piece_at(pieces, reader->index);
		const uint8_t *bytes = piece->block->bytes;
		struct event *event = (void *)(reader->events + size);

		if (reader->at == piece->checkpoint_at && reader->index && !reader->skipping) {
			memset(&reader->packing, 0, sizeof(reader->packing));
			reader->skipping = true;
		}
		if (reader->at == piece->size) {
			if (reader->consume)
				let_go(piece);
			reader->index++;
			reader->at = 0;
			continue;
		}
		if (packing_next_ns(&reader->packing, bytes + reader->at) >= before_ns)
			break;
		reader->at = packing_take(&reader->packing, bytes + reader->at, event) - bytes;
		if (reader->skipping)
			reader->skipping = event->type != EVENT_CHECKPOINT_END;
		else
			size += event_stride(event->size);
	}
	*batch = (struct event_batch){reader->events, size};
	return size;
}
