#include "base/search.h"

#include <stdint.h>

#define UNCHECKED __attribute__((no_sanitize("address")))
#define BLOCK_BYTES 16

typedef char byte_block __attribute__((vector_size(BLOCK_BYTES), aligned(1), may_alias));
typedef uint64_t word_pair __attribute__((vector_size(BLOCK_BYTES)));

UNCHECKED static bool starts_with(const char *bytes, const char *needle, size_t length)
{
	while (length && bytes[length - 1] == needle[length - 1])
		length--;
	return !length;
}

/* Whether the needle's first and last bytes are both in place at any of a block's positions. */
UNCHECKED static bool may_start_in_block(const char *bytes, const char *needle, size_t length)
{
	const word_pair matches =
		(word_pair)((*(const byte_block *)bytes == needle[0]) &
			    (*(const byte_block *)(bytes + length - 1) == needle[length - 1]));

	return matches[0] | matches[1];
}

UNCHECKED bool search_bytes(const char *bytes, size_t size, const char *needle, size_t length)
{
	for (size_t at = 0; at + length <= size; at++) {
		while (at + length + BLOCK_BYTES <= size &&
		       !may_start_in_block(bytes + at, needle, length))
			at += BLOCK_BYTES;
		if (starts_with(bytes + at, needle, length))
			return true;
	}
	return false;
}
