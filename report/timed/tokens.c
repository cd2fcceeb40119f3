#include "report/timed/tokens.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <stdarg.h>
#include <string.h>
#include <wchar.h>

#include "base/file.h"
#include "base/text.h"

#define SCRIPT_MAX_MIB 1
#define LAST_CODE_POINT 0x10ffff

static bool append_as_utf8(struct buffer *out, const char *encoding, void *bytes, size_t size)
{
	size_t room = 2 * size, left = room;
	char *from = bytes, *to = (char *)buffer_reserve(out, room);
	iconv_t converter = iconv_open("UTF-8", encoding);

	if ((intptr_t)converter == -1)
		return false;

	bool converted = to && iconv(converter, &from, &size, &to, &left) != (size_t)-1;

	iconv_close(converter);
	out->size += room - left;
	return converted;
}

int tokens_load(const char *path, struct buffer *text, struct error *error)
{
	struct buffer saved = {0};
	int err = file_read_at_most(path, SCRIPT_MAX_MIB << 20, &saved);
	const char *bytes = err ? "" : (const char *)saved.bytes;
	bool is_wide = !strncmp(bytes, "\xff\xfe", 2) || !strncmp(bytes, "\xfe\xff", 2);
	size_t mark = text_byte_order_mark(bytes, err ? 0 : saved.size);
	bool is_text = !err && append_as_utf8(text, is_wide ? "UTF-16" : "UTF-8",
					      saved.bytes + mark, saved.size - mark);

	buffer_finish(&saved);
	if (!err && !buffer_append(text, NULL, 1))
		err = -ENOMEM;
	if (err == -EFBIG)
		return error_set(error, err, "%s is larger than %d MiB, the limit for a script",
				 path, SCRIPT_MAX_MIB);
	if (err)
		return error_set(error, err, "cannot read %s: %s", path, strerror(-err));
	if (!is_text || strlen((char *)text->bytes) + 1 < text->size)
		return error_set(error, -EILSEQ, "%s is not UTF-8 text; save the script as UTF-8",
				 path);
	return 0;
}

void tokens_fail(struct tokens *tokens, const char *at, const char *format, ...)
{
	size_t line = 1, column = 1;
	char message[512];
	va_list arguments;

	for (const char *c = tokens->text; c < at; c++) {
		bool ends_line = *c == '\n' || (*c == '\r' && c[1] != '\n');

		line += ends_line;
		column = ends_line ? 1 : column + ((*c & 0xc0) != 0x80);
	}
	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	if (!tokens->failed)
		error_set(tokens->error, -EINVAL, "%s:%zu:%zu: %s", tokens->path, line, column,
			  message);
	tokens->failed = true;
	tokens->kind = TOKEN_END;
}

static bool skip(struct tokens *tokens, const char *text)
{
	bool is_there = !strncmp(tokens->at, text, strlen(text));

	tokens->at += is_there ? strlen(text) : 0;
	return is_there;
}

static void skip_blanks(struct tokens *tokens)
{
	const char *opened = NULL;
	size_t depth = 0;

	while (*tokens->at) {
		if (skip(tokens, "{-"))
			opened = depth++ ? opened : tokens->at - 2;
		else if (depth && skip(tokens, "-}"))
			depth--;
		else if (depth || isspace((uint8_t)*tokens->at))
			tokens->at++;
		else if (skip(tokens, "--"))
			tokens->at += strcspn(tokens->at, "\r\n");
		else if (!skip(tokens, "\xc2\xa0"))
			break;
	}
	if (depth)
		tokens_fail(tokens, opened, "this comment is never closed");
}

static unsigned digit_value(char c)
{
	return isdigit((uint8_t)c) ? c - '0' : isxdigit((uint8_t)c) ? (c | 0x20) - 'a' + 10 : 16;
}

/* Decimal, or after x hexadecimal, or after o octal. False if there is no digit. */
static bool read_digits(struct tokens *tokens, uint64_t *value)
{
	int letter = tolower((uint8_t)*tokens->at);
	unsigned base = letter == 'x' ? 16 : letter == 'o' ? 8 : 10;

	if (digit_value(tokens->at[base != 10]) >= base)
		return false;
	tokens->at += base != 10;
	for (*value = 0; digit_value(*tokens->at) < base; tokens->at++)
		*value = *value * base + digit_value(*tokens->at);
	return true;
}

/* What follows a backslash, if it stands for a character. */
static bool read_escape(struct tokens *tokens, uint64_t *code)
{
	static const char letters[] = "abfnrtv\\\"'", meanings[] = "\a\b\f\n\r\t\v\\\"'";
	static const char *const controls[] = {
		"NUL", "SOH", "STX", "ETX", "EOT", "ENQ", "ACK", "BEL", "BS",  "HT",  "LF",  "VT",
		"FF",  "CR",  "SO",  "SI",  "DLE", "DC1", "DC2", "DC3", "DC4", "NAK", "SYN", "ETB",
		"CAN", "EM",  "SUB", "ESC", "FS",  "GS",  "RS",  "US",  "SP",  "DEL",
	};
	const char *at = tokens->at, *letter = *at ? strchr(letters, *at) : NULL;

	if (letter || (at[0] == '^' && at[1] >= '@' && at[1] <= '_')) {
		*code = letter ? meanings[letter - letters] : at[1] - '@';
		tokens->at += letter ? 1 : 2;
		return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(controls); i++) {
		*code = i > ' ' ? 0x7f : i;
		if (skip(tokens, controls[i]))
			return true;
	}
	return read_digits(tokens, code) && *code <= LAST_CODE_POINT;
}

static void take_escape(struct tokens *tokens)
{
	const char *backslash = tokens->at - 1;
	size_t gap = strspn(tokens->at, " \t\r\n");
	uint64_t code;

	tokens->at += gap;
	if (gap ? skip(tokens, "\\") : skip(tokens, "&"))
		return;
	if (gap || !read_escape(tokens, &code) ||
	    !append_as_utf8(&tokens->string, "WCHAR_T", &(wchar_t){(wchar_t)code}, sizeof(wchar_t)))
		tokens_fail(tokens, backslash, "unknown escape; for a backslash, write two");
}

static void read_string(struct tokens *tokens)
{
	tokens->string.size = 0;
	while (!tokens->failed && !skip(tokens, "\"")) {
		if (strchr("\r\n", *tokens->at))
			tokens_fail(tokens, tokens->start, "this string is never closed");
		else if (skip(tokens, "\\"))
			take_escape(tokens);
		else
			buffer_append(&tokens->string, tokens->at++, 1);
	}
	buffer_append(&tokens->string, NULL, 1);
	if (tokens->string.failed)
		tokens_fail(tokens, tokens->start, "out of memory");
}

void tokens_next(struct tokens *tokens)
{
	skip_blanks(tokens);
	tokens->start = tokens->at;
	if (tokens->failed || !*tokens->at) {
		tokens->kind = TOKEN_END;
	} else if (skip(tokens, "\"")) {
		tokens->kind = TOKEN_STRING;
		read_string(tokens);
	} else if (isdigit((uint8_t)*tokens->at)) {
		tokens->kind = TOKEN_NUMBER;
		tokens->number = 0;
		skip(tokens, "0");
		read_digits(tokens, &tokens->number);
	} else if (isalpha((uint8_t)*tokens->at)) {
		tokens->kind = TOKEN_WORD;
		while (isalnum((uint8_t)*tokens->at) || *tokens->at == '_')
			tokens->at++;
	} else {
		tokens->kind = TOKEN_SIGN;
		while ((*++tokens->at & 0xc0) == 0x80)
			;
	}
}

bool tokens_accept(struct tokens *tokens, const char *spelling)
{
	size_t size = tokens->at - tokens->start;

	if (tokens->kind == TOKEN_END || size != strlen(spelling) ||
	    memcmp(tokens->start, spelling, size) != 0)
		return false;
	tokens_next(tokens);
	return true;
}
