#include "collector/chrome/strings.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/bytes.h"
#include "base/digits.h"

#define KEPT_BYTES 65536

static bool has_odd_quotes(const char *bytes, size_t size)
{
	uint64_t flags = 0;
	size_t at = 0;

	for (; at + sizeof(flags) <= size; at += sizeof(flags)) {
		uint64_t word = load_word(bytes + at) ^ EACH_BYTE('"');

		flags ^= ~(((word & EACH_BYTE(0x7f)) + EACH_BYTE(0x7f)) | word);
	}

	bool is_odd = __builtin_parityll(flags & EACH_BYTE(0x80));

	for (; at < size; at++)
		is_odd ^= bytes[at] == '"';
	return is_odd;
}

/* The bytes start outside a string. Returns how many come before the text of an unfinished one. */
static size_t skip_whole_strings(struct string_cutter *cutter, const char *bytes, size_t size)
{
	const char *end = bytes + size;
	bool is_open = has_odd_quotes(bytes, size);

	for (const char *at = bytes; end - at > 1 && (at = memchr(at, '\\', end - at - 1)); at += 2)
		is_open ^= at[1] == '"';
	while (is_open && (end = memrchr(bytes, '"', end - bytes))) {
		if (end == bytes || end[-1] != '\\') {
			*cutter = (struct string_cutter){.in_string = true};
			return end + 1 - bytes;
		}
	}
	return size;
}

/* Goes up to the closing quote, or to the place where cutting begins. Returns how far that is. */
static size_t walk_string(struct string_cutter *cutter, const char *bytes, size_t size)
{
	struct string_cutter state = *cutter;
	size_t at = 0;

	for (; at < size; at++, state.size++) {
		char byte = bytes[at];

		if (state.after_backslash) {
			state.after_backslash = false;
			state.digits_left = byte == 'u' ? 4 : 0;
		} else if (byte == '"') {
			state.in_string = false;
			break;
		} else if (state.digits_left) {
			state.digits_left--;
		} else if (!state.is_cutting && state.size >= KEPT_BYTES) {
			state.is_cutting = true;
			break;
		} else {
			state.after_backslash = byte == '\\';
		}
		state.hash =
			state.is_cutting ? (state.hash + (uint8_t)byte + 1) * 0x100000001b3 : 0;
	}
	*cutter = state;
	return at;
}

struct strview string_cutter_next(struct string_cutter *cutter, struct strview *rest)
{
	const bool was_cutting = cutter->in_string && cutter->is_cutting;
	struct strview taken = *rest;

	if (cutter->in_string) {
		taken.size = walk_string(cutter, rest->bytes, rest->size);
		taken.size += !cutter->in_string; /* the quote */
	} else {
		taken.size =
			skip_whole_strings(cutter, rest->bytes, min_u64(rest->size, KEPT_BYTES));
	}
	*rest = (struct strview){rest->bytes + taken.size, rest->size - taken.size};
	if (!was_cutting)
		return taken;
	snprintf(cutter->ending, sizeof(cutter->ending), "#%016" PRIx64 "\"", cutter->hash);
	return strview_of(cutter->in_string ? "" : cutter->ending);
}
