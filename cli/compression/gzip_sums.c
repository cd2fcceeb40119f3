/*
 * A member ends with the CRC-32 and the size of its plain bytes. We are not told where that is, so
 * we try the bytes before all that looks like a member's start, and those at the file's end.
 */
#include "cli/compression/gzip_sums.h"

#include <unistd.h>

#include "base/bytes.h"
#include "base/macros.h"

#define MEMBER_START "\x1f\x8b\x08"
#define START_BYTES 3
#define TRAILER_BYTES 8
#define PIECE_BYTES (1 << 16)
#define MOST_PASSES 64 /* over the plain bytes: false trailers must not cost time without end */

struct gzip_check {
	int fd;
	uint64_t size, matched, summed; /* of the plain bytes */
	uint32_t tables[8][256];        /* [n] is for a byte that has n more after it */
};

static void fill_tables(struct gzip_check *check)
{
	for (uint32_t byte = 0; byte < 256; byte++) {
		uint32_t crc = byte;

		for (unsigned bit = 0; bit < 64; bit++) {
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
			check->tables[bit / 8][byte] = crc;
		}
	}
}

static uint32_t add_bytes(const struct gzip_check *check, uint32_t crc, const uint8_t *at,
			  size_t size)
{
	const uint32_t(*tables)[256] = check->tables;

	for (; size >= 8; size -= 8, at += 8) {
		uint64_t word = le64toh(load_word(at)) ^ crc;

		crc = tables[7][word & 255] ^ tables[6][word >> 8 & 255] ^
		      tables[5][word >> 16 & 255] ^ tables[4][word >> 24 & 255] ^
		      tables[3][word >> 32 & 255] ^ tables[2][word >> 40 & 255] ^
		      tables[1][word >> 48 & 255] ^ tables[0][word >> 56];
	}
	for (; size; size--)
		crc = crc >> 8 ^ tables[0][(crc ^ *at++) & 255];
	return crc;
}

/* The size is kept modulo 4 GiB. */
static void try_trailer(struct gzip_check *check, const uint8_t *bytes)
{
	const uint64_t trailer = le64toh(load_word(bytes));
	uint8_t piece[PIECE_BYTES];
	uint64_t at = check->matched;
	uint32_t crc = UINT32_MAX;

	for (uint64_t end = at + (trailer >> 32);
	     end <= check->size && check->summed / MOST_PASSES <= check->size;
	     end += UINT64_C(1) << 32) {
		for (ssize_t size; at < end; at += size, check->summed += size) {
			size = pread(check->fd, piece, min_u64(sizeof(piece), end - at), (off_t)at);
			if (size <= 0)
				return;
			crc = add_bytes(check, crc, piece, size);
		}
		if (~crc == (uint32_t)trailer) {
			check->matched = end;
			return;
		}
	}
}

bool gzip_sums_match(int gzip_fd, int plain_fd, uint64_t plain_size)
{
	struct gzip_check check = {plain_fd, plain_size};
	uint8_t piece[PIECE_BYTES];
	ssize_t size = sizeof(piece);

	fill_tables(&check);
	for (off_t at = 0; size == sizeof(piece); at += size - (TRAILER_BYTES + START_BYTES - 1)) {
		size = pread(gzip_fd, piece, sizeof(piece), at);
		if (size < TRAILER_BYTES)
			return false;
		for (const uint8_t *next = piece + TRAILER_BYTES;
		     (next = memmem(next, piece + size - next, MEMBER_START, START_BYTES)); next++)
			try_trailer(&check, next - TRAILER_BYTES);
	}
	try_trailer(&check, piece + size - TRAILER_BYTES);
	return check.matched == plain_size;
}
