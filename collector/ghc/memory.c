#include "collector/ghc/memory.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/proc.h"
#include "eventlog/format.h"

#define AREA_SIZE (2u << 20)

/* The .bss can merge with a mapping that lies after it; we look no further than this. */
#define BSS_MAX (64u << 20)
#define WINDOW_WORDS 16384
#define DESCRIPTOR_WORDS (sizeof(struct ghc_descriptor) / sizeof(uintptr_t))
#define PIECES_MAX 6
#define MOVES_MAX 4 /* of the array of descriptors, during one peek */

/* One piece of a read. The kernel copies the pieces in order. */
struct memory_read {
	uintptr_t address;
	void *out;
	size_t size;
};

static ssize_t gather_from_file(int fd, const struct memory_read *pieces, size_t count)
{
	ssize_t total = 0;

	for (const struct memory_read *piece = pieces; piece < pieces + count; piece++) {
		ssize_t size = pread(fd, piece->out, piece->size, (off_t)piece->address);

		if (size < 0) /* nothing is mapped there */
			return errno == ENOMEM ? -ENOMEM : total;
		if (!size && piece->size)
			return -ESRCH;
		total += size;
		if ((size_t)size < piece->size)
			break;
	}
	return total;
}

/* Stops at the first byte that cannot be read. */
static ssize_t gather(const struct ghc_process *process, const struct memory_read *pieces,
		      size_t count)
{
	struct iovec here[PIECES_MAX], there[PIECES_MAX];

	if (process->fd > 0)
		return gather_from_file(process->fd, pieces, count);
	for (size_t i = 0; i < count; i++) {
		here[i] = (struct iovec){pieces[i].out, pieces[i].size};
		there[i] = (struct iovec){(void *)pieces[i].address, pieces[i].size};
	}

	ssize_t size = process_vm_readv(process->pid, here, count, there, count, 0);

	return size >= 0 ? size : errno == EFAULT ? 0 : -errno;
}

ssize_t ghc_memory_copy(const struct ghc_process *process, uintptr_t address, void *out,
			size_t size)
{
	return gather(process, &(struct memory_read){address, out, size}, 1);
}

size_t ghc_descriptor_filled(const struct ghc_descriptor *descriptor)
{
	bool open = descriptor->size == AREA_SIZE && descriptor->begin &&
		    descriptor->marker - descriptor->begin < AREA_SIZE &&
		    descriptor->pos - descriptor->begin <= AREA_SIZE &&
		    descriptor->pos >= descriptor->marker + WIRE_MARKER_SIZE;

	return open ? descriptor->pos - descriptor->marker : 0;
}

/* A marker's size is filled in only when its block is closed. */
static bool is_open_marker(const uint8_t *marker, uint16_t cap)
{
	return load_be16(marker) == EVENT_BLOCK_MARKER && !wire_read_marker(marker).size &&
	       wire_read_marker(marker).cap == cap;
}

static bool describes(const struct ghc_process *process, const struct ghc_descriptor *descriptor,
		      uint16_t cap)
{
	uint8_t marker[WIRE_MARKER_SIZE];

	return ghc_descriptor_filled(descriptor) && descriptor->cap == cap &&
	       ghc_memory_copy(process, descriptor->marker, marker, sizeof(marker)) ==
		       sizeof(marker) &&
	       is_open_marker(marker, cap);
}

static bool points_to_array(const struct ghc_process *process, uintptr_t word)
{
	struct ghc_descriptor first;

	return word && ghc_memory_copy(process, word, &first, sizeof(first)) == sizeof(first) &&
	       describes(process, &first, 0);
}

/*
 * Finds the variable that points to the capabilities' descriptors. Unlike a search for the array,
 * this follows setNumCapabilities and ignores copies from before a fork. The variable lies near the
 * global descriptor, as one source file of the runtime defines both.
 */
static int find_pointer(struct ghc_memory *memory, uintptr_t start, uintptr_t *window)
{
	size_t middle = min_u64((memory->global_at - start) / sizeof(*window), WINDOW_WORDS / 2);
	uintptr_t at = memory->global_at - middle * sizeof(*window);
	ssize_t size =
		ghc_memory_copy(&memory->process, at, window, WINDOW_WORDS * sizeof(*window));

	for (size_t step = 1; size > 0 && step < WINDOW_WORDS; step++) {
		size_t i = step % 2 ? middle - (step + 1) / 2 : middle + step / 2;

		if (i < size / sizeof(*window) && points_to_array(&memory->process, window[i])) {
			memory->pointer_at = at + i * sizeof(*window);
			memory->array_at = window[i];
			memory->count = 2;
			return 0;
		}
	}
	return -ENOENT;
}

static int search_bss(struct ghc_memory *memory, uintptr_t start, uintptr_t end, uintptr_t *window)
{
	const size_t window_size = WINDOW_WORDS * sizeof(*window);

	for (uintptr_t at = start; at - start < end - start;
	     at += window_size - sizeof(struct ghc_descriptor)) {
		ssize_t size = ghc_memory_copy(&memory->process, at, window,
					       min_u64(end - at, window_size));

		if (size < 0)
			return (int)size;
		for (size_t i = 0; i + DESCRIPTOR_WORDS <= size / sizeof(*window); i++) {
			struct ghc_descriptor candidate;

			memcpy(&candidate, window + i, sizeof(candidate));
			if (describes(&memory->process, &candidate, CAP_NONE)) {
				memory->global_at = at + i * sizeof(*window);
				return find_pointer(memory, start, window);
			}
		}
	}
	return -ENOENT;
}

static bool is_writable(const struct mapping *mapping)
{
	return !strcmp(mapping->mode, "rw-p");
}

/* A .bss starts in the last page of a file's writable mapping, and goes on in a nameless one. */
static int search_mappings(struct ghc_memory *memory, char *maps, uintptr_t *window)
{
	struct mapping next = proc_next_mapping(&maps);
	int err = -ENOENT;

	while (err == -ENOENT && next.end) {
		struct mapping data = next;

		next = proc_next_mapping(&maps);
		if (!is_writable(&data) || !data.path)
			continue;

		bool goes_on = next.start == data.end && is_writable(&next) && !next.path;

		err = search_bss(memory, data.end - getpagesize(),
				 goes_on ? min_u64(next.end, next.start + BSS_MAX) : data.end,
				 window);
	}
	return err;
}

int ghc_memory_find(struct ghc_memory *memory)
{
	uintptr_t *window = malloc(WINDOW_WORDS * sizeof(*window));
	struct buffer maps = {0};
	const struct ghc_process *process = &memory->process;
	const uintptr_t start = process->bss_start, size = process->bss_end - start;
	int err;

	if (!window)
		return -ENOMEM;
	if (start)
		err = search_bss(memory, start, start + min_u64(size, BSS_MAX), window);
	else if (!(err = file_read(proc_path(process->pid, "maps").text, &maps)))
		err = search_mappings(memory, (char *)maps.bytes, window);
	buffer_finish(&maps);
	free(window);
	return err;
}

void ghc_memory_finish(struct ghc_memory *memory)
{
	buffer_finish(&memory->descriptors);
}

/* The runtime keeps a few readings of the clock among its variables, and counts from the first. */
uint64_t ghc_memory_clock_zero(const struct ghc_memory *memory, uint64_t born_ns)
{
	const uintptr_t reach = WINDOW_WORDS * sizeof(uintptr_t);
	const uint64_t now_ns = clock_now_ns();
	uint64_t page[512], first_ns = now_ns;
	uint8_t byte;

	for (uintptr_t at = (memory->global_at - reach) & -sizeof(page);
	     at < memory->global_at + reach; at += sizeof(page)) {
		if (ghc_memory_copy(&memory->process, at, page, sizeof(page)) != sizeof(page))
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(page); i++) {
			/* An address can look like a time. */
			if (page[i] >= born_ns && page[i] < first_ns &&
			    ghc_memory_copy(&memory->process, page[i], &byte, 1) <= 0)
				first_ns = page[i];
		}
	}
	return first_ns < now_ns ? first_ns : born_ns;
}

int ghc_memory_peek(struct ghc_memory *memory)
{
	for (size_t moves = 0; moves < MOVES_MAX;) {
		const size_t each = sizeof(struct ghc_descriptor), count = memory->count;
		struct ghc_descriptor *all =
			buffer_extend_to(&memory->descriptors, (count + 1) * each);
		uintptr_t array_at = 0;

		if (!all)
			return -ENOMEM;
		all[count].size = 0;

		/* Nothing gives the array's length: it is as long as its entries look right. */
		const struct memory_read pieces[] = {
			{memory->global_at, all, each},
			{memory->array_at, all + 1, (count - 1) * each},
			{memory->pointer_at, &array_at, sizeof(array_at)},
			{memory->array_at + (count - 1) * each, all + count, each},
		};
		ssize_t size = gather(&memory->process, pieces, ARRAY_SIZE(pieces));

		if (size < 0)
			return (int)size;
		if (!array_at)
			ghc_memory_copy(&memory->process, memory->pointer_at, &array_at,
					sizeof(array_at));
		if (array_at && array_at != memory->array_at) {
			memory->array_at = array_at;
			moves++;
		} else if (!array_at || (size_t)size < count * each) {
			return -EAGAIN;
		} else if (all[count].size == AREA_SIZE && all[count].cap == count - 1 &&
			   count <= GHC_CAPS_MAX) {
			memory->count++;
		} else {
			return 0;
		}
	}
	return -EAGAIN;
}

int ghc_memory_read(const struct ghc_memory *memory, size_t index, size_t from, size_t to,
		    uint8_t *out, struct ghc_excerpt *excerpt)
{
	const struct ghc_descriptor *peeked = ghc_memory_descriptor(memory, index);
	uint8_t before[WIRE_MARKER_SIZE], after[WIRE_MARKER_SIZE];
	struct ghc_descriptor now = {0};

	/* A flush changes the marker first. If it is unchanged, all we read is of one block. */
	const struct memory_read pieces[] = {
		{peeked->marker, before, sizeof(before)},
		{index ? memory->array_at + (index - 1) * sizeof(now) : memory->global_at, &now,
		 sizeof(now)},
		{peeked->marker + from, out, to - from},
		{peeked->marker, after, sizeof(after)},
	};
	ssize_t size = gather(&memory->process, pieces, ARRAY_SIZE(pieces));

	if (size < 0)
		return (int)size;
	if ((size_t)size < sizeof(before) + sizeof(now) + to - from + sizeof(after) ||
	    !is_open_marker(before, index ? index - 1 : CAP_NONE) ||
	    memcmp(before, after, sizeof(before)) != 0 || now.marker != peeked->marker ||
	    ghc_descriptor_filled(&now) < to)
		return -EAGAIN;
	*excerpt = (struct ghc_excerpt){wire_read_marker(before).opened_ns,
					ghc_descriptor_filled(&now) > to};
	return 0;
}
