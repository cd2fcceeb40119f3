#include "base/text.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "base/utf8_locale.h"

#define ELLIPSIS "\xe2\x80\xa6"
#define NOT_UTF8 UINT32_MAX

/* One character, or one stray byte, and how it shows. */
struct glyph {
	uint32_t code;
	size_t taken; /* bytes of the source */
	size_t width;
	bool escaped;
	char shown[8];
};

static void decode_wide(struct glyph *glyph, const char *at)
{
	mbstate_t state = {0};
	wchar_t code;
	locale_t previous = uselocale(utf8_locale());
	size_t taken = mbrtowc(&code, at, strnlen(at, 4), &state);

	if (taken <= 4 && code <= 0x10ffff) {
		glyph->code = code;
		glyph->taken = taken;
		glyph->width = abs(wcwidth(code)); /* -1 for one that is newer than libc */
	} else {
		glyph->code = NOT_UTF8;
	}
	uselocale(previous);
}

/* Controls, line and paragraph breaks, bidirectional controls, and the two that XML forbids. */
static bool is_harmful(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code <= 0x9f) || code == 0x61c || code == 0x200e ||
	       code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

static struct glyph glyph_at(const char *at)
{
	uint8_t byte = *at;
	struct glyph glyph = {.code = byte, .taken = 1, .width = 1};

	if (byte >= 0x80)
		decode_wide(&glyph, at);
	glyph.escaped = glyph.code == NOT_UTF8 || is_harmful(glyph.code);
	if (!glyph.escaped)
		memcpy(glyph.shown, at, glyph.taken);
	else if (byte == '\t' || byte == '\n' || byte == '\r')
		glyph.width = sprintf(glyph.shown, "\\%c", "tn  r"[byte - '\t']);
	else if (glyph.taken == 1)
		glyph.width = sprintf(glyph.shown, "\\x%02x", byte);
	else
		glyph.width = sprintf(glyph.shown, "\\u%04x", (uint16_t)glyph.code);
	return glyph;
}

/* How many leading bytes need no escape in any target. */
static size_t plain_prefix(const char *text)
{
	const char *at = text;

	while (*at >= ' ' && *at <= '~' && *at != '"' && *at != '&' && *at != '\'' && *at != '<' &&
	       *at != '>' && *at != '\\')
		at++;
	return at - text;
}

static void write_glyph(FILE *out, const struct glyph *glyph, enum text_target target)
{
	uint32_t code = glyph->code;
	bool quote = code == '"', markup = code == '<' || code == '>' || code == '&';

	if (target == TEXT_XML && (markup || quote || code == '\''))
		fprintf(out, "&#%u;", code);
	else if (target == TEXT_JSON && (code == NOT_UTF8 || quote || code == '\\'))
		fprintf(out, "\\%s", glyph->shown);
	else if (target == TEXT_JSON && (glyph->escaped || code == '<')) /* safe in a <script> */
		fprintf(out, "\\u%04x", code);
	else
		fputs(glyph->shown, out);
}

void text_write(FILE *out, const char *text, enum text_target target)
{
	for (;;) {
		size_t plain = plain_prefix(text);

		fwrite(text, 1, plain, out);
		text += plain;
		if (!*text)
			return;

		struct glyph glyph = glyph_at(text);

		write_glyph(out, &glyph, target);
		text += glyph.taken;
	}
}

size_t text_width(const char *text)
{
	size_t width = 0;

	for (;;) {
		size_t plain = plain_prefix(text);

		width += plain;
		text += plain;
		if (!*text)
			return width;

		struct glyph glyph = glyph_at(text);

		width += glyph.width;
		text += glyph.taken;
	}
}

size_t text_fit(char *copy, size_t size, const char *text, size_t width)
{
	size_t plain = plain_prefix(text), used = 0, columns = 0;
	size_t cut = 0, cut_columns = 0; /* the last place that leaves room for the ellipsis */

	if (!text[plain] && plain <= width && plain < size) {
		memcpy(copy, text, plain + 1);
		return plain;
	}
	while (*text && width) {
		struct glyph glyph = glyph_at(text);
		size_t length = strlen(glyph.shown);

		if (columns + glyph.width > width || used + length >= size) {
			memcpy(copy + cut, ELLIPSIS, sizeof(ELLIPSIS));
			return cut_columns + 1;
		}
		memcpy(copy + used, glyph.shown, length);
		used += length;
		columns += glyph.width;
		text += glyph.taken;
		if (columns < width && used + sizeof(ELLIPSIS) <= size) {
			cut = used;
			cut_columns = columns;
		}
	}
	copy[used] = '\0';
	return columns;
}

size_t text_cut(const char *bytes, size_t size, size_t most)
{
	size_t kept = most;

	if (size <= most)
		return size;
	while (kept && most - kept < 3 && (bytes[kept] & 0xc0) == 0x80)
		kept--;
	return kept;
}

size_t text_byte_order_mark(const char *bytes, size_t size)
{
	static const char mark[] = "\xef\xbb\xbf";

	return size >= strlen(mark) && !memcmp(bytes, mark, strlen(mark)) ? strlen(mark) : 0;
}

void text_write_padded(FILE *out, const char *text, size_t width, enum text_align align)
{
	char copy[2048];
	int padding = (int)(width - text_fit(copy, sizeof(copy), text, width));

	if (align == TEXT_LEFT)
		fprintf(out, "%s%*s", copy, padding, "");
	else
		fprintf(out, "%*s%s", padding, "", copy);
}
