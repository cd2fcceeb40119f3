/* Takes the values out of a statement, by the lexical rules of PostgreSQL's SQL. */
#include "collector/requests/names.h"

#define MORE "..."
#define ROOM (REQUEST_NAME_MAX - sizeof(MORE))

struct sql_reader {
	const char *at, *end;
	struct name_text *text;
	bool has_space;     /* since the last token */
	bool follows_value; /* so a sign is an operator */
	bool is_cut;
};

static bool is_digit(char letter)
{
	return letter >= '0' && letter <= '9';
}

static bool is_word_start(char letter)
{
	return (unsigned)((letter | 0x20) - 'a') < 26 || letter == '_' || letter & 0x80;
}

static bool is_word_part(char letter)
{
	return is_word_start(letter) || is_digit(letter) || letter == '$';
}

static char peek(const struct sql_reader *reader, size_t ahead)
{
	return ahead < (size_t)(reader->end - reader->at) ? reader->at[ahead] : '\0';
}

static bool ends_in(const struct name_text *text, const char *end)
{
	return text->size >= strlen(end) &&
	       !memcmp(text->bytes + text->size - strlen(end), end, strlen(end));
}

static void stop(struct sql_reader *reader)
{
	reader->at = reader->end;
	reader->is_cut = true;
}

static void put(struct sql_reader *reader, const char *token, size_t size)
{
	struct name_text *text = reader->text;

	if (text->size + 1 + size > ROOM) {
		stop(reader);
		return;
	}
	text->bytes[text->size] = ' ';
	text->size += reader->has_space && text->size;
	name_text_add(text, token, size);
	reader->has_space = false;
}

/* A list after IN, or an array, reads the same at any length. */
static void put_value(struct sql_reader *reader)
{
	static const char *const lists[] = {"[?,", "IN (?,", "in (?,", "IN(?,", "in(?,"};
	struct name_text *text = reader->text;

	reader->follows_value = true;
	for (size_t i = 0;
	     text->size && text->bytes[text->size - 1] == ',' && i < ARRAY_SIZE(lists); i++) {
		if (ends_in(text, lists[i])) {
			text->size--;
			reader->has_space = false;
			return;
		}
	}
	put(reader, "?", 1);
}

/* So do the rows after VALUES. The text ends with a row. */
static void drop_repeated_row(struct name_text *text)
{
	size_t start = text->size;

	for (size_t depth = 0;
	     start-- && (depth += (text->bytes[start] == ')') - (text->bytes[start] == '('));)
		continue;
	if (start >= text->size)
		return;

	const size_t size = text->size - start;
	const size_t comma = start - (start && text->bytes[start - 1] == ' ') - 1;

	if (comma < start && comma >= size && text->bytes[comma] == ',' &&
	    !memcmp(text->bytes + comma - size, text->bytes + start, size))
		text->size = comma;
}

static void put_sign(struct sql_reader *reader)
{
	const char sign = *reader->at++;

	put(reader, &sign, 1);
	reader->follows_value = sign == ')' || sign == ']';
	if (sign == ')' && ends_in(reader->text, ")"))
		drop_repeated_row(reader->text);
}

static void skip_number(struct sql_reader *reader)
{
	do {
		const char letter = *reader->at++;

		if ((letter | 0x20) == 'e' && (peek(reader, 0) == '-' || peek(reader, 0) == '+'))
			reader->at++;
	} while (is_word_part(peek(reader, 0)) || peek(reader, 0) == '.');
}

/* Whether a backslash escapes a quote in a plain string is a setting, which we cannot see. */
static void skip_string(struct sql_reader *reader, bool has_escapes)
{
	for (reader->at++; reader->at < reader->end; reader->at++) {
		if (*reader->at == '\\' && !has_escapes && peek(reader, 1) == '\'')
			break;
		if (*reader->at == '\\' && has_escapes) {
			reader->at += reader->at + 1 < reader->end;
		} else if (*reader->at == '\'' &&
			   (++reader->at == reader->end || *reader->at != '\'')) {
			put_value(reader);
			return;
		}
	}
	put_value(reader);
	stop(reader);
}

/* $1, or a string between two of $tag$. */
static void skip_dollar(struct sql_reader *reader)
{
	size_t size = 1;

	if (is_digit(peek(reader, 1))) {
		skip_number(reader);
		put_value(reader);
		return;
	}
	while (peek(reader, size) != '$' && is_word_part(peek(reader, size)))
		size++;
	if (peek(reader, size++) != '$') {
		put_sign(reader);
		return;
	}

	const char *end =
		memmem(reader->at + size, reader->end - reader->at - size, reader->at, size);

	put_value(reader);
	if (end && reader->at < reader->end)
		reader->at = end + size;
	else
		stop(reader);
}

static void skip_comment(struct sql_reader *reader)
{
	size_t depth = 0;

	reader->has_space = true;
	if (*reader->at == '-') {
		while (reader->at < reader->end && *reader->at != '\n' && *reader->at != '\r')
			reader->at++;
		return;
	}
	do {
		const bool opens = *reader->at == '/' && peek(reader, 1) == '*';
		const bool closes = *reader->at == '*' && peek(reader, 1) == '/';

		depth += opens - closes;
		reader->at += 1 + (opens || closes);
	} while (depth && reader->at < reader->end);
}

static bool is_keyword_before_value(const char *word, size_t size)
{
	static const char *const keywords[] = {"select", "and",    "or",   "between",
					       "then",   "else",   "when", "where",
					       "limit",  "offset", "not"};

	for (size_t i = 0; i < ARRAY_SIZE(keywords); i++) {
		size_t same = 0;

		while (same < size && (word[same] | 0x20) == keywords[i][same])
			same++;
		if (same == size && !keywords[i][same])
			return true;
	}
	return false;
}

static void take_word(struct sql_reader *reader)
{
	const char *word = reader->at;

	while (reader->at < reader->end && is_word_part(*reader->at))
		reader->at++;

	const size_t size = reader->at - word;

	/* E'..', B'..', X'..' and N'..' are strings. */
	if (size == 1 && peek(reader, 0) == '\'') {
		skip_string(reader, (*word | 0x20) == 'e');
		return;
	}
	if (size == 4 && (!memcmp(word, "NULL", 4) || !memcmp(word, "null", 4)) &&
	    (ends_in(reader->text, "(") || ends_in(reader->text, ","))) {
		put_value(reader);
		return;
	}
	put(reader, word, size);
	reader->follows_value = (peek(reader, 1) != '-' && peek(reader, 0) != '-') ||
				!is_keyword_before_value(word, size);
}

static void take_quoted_name(struct sql_reader *reader)
{
	const char *name = reader->at;
	const char *end = memchr(name + 1, '"', reader->end - name - 1);

	if (!end) {
		stop(reader);
		return;
	}
	reader->at = end + 1;
	reader->follows_value = true;
	put(reader, name, reader->at - name);
}

static void take_token(struct sql_reader *reader)
{
	const char letter = *reader->at, next = peek(reader, 1);

	if (is_word_start(letter)) {
		take_word(reader);
	} else if ((unsigned char)letter <= ' ') {
		reader->at++;
		reader->has_space = true;
	} else if (is_digit(letter) ||
		   (is_digit(next) &&
		    (letter == '.' || (letter == '-' && !reader->follows_value)))) {
		skip_number(reader);
		put_value(reader);
	} else if (letter == '\'') {
		skip_string(reader, false);
	} else if (letter == '$') {
		skip_dollar(reader);
	} else if (letter == '"') {
		take_quoted_name(reader);
	} else if ((letter == '-' && next == '-') || (letter == '/' && next == '*')) {
		skip_comment(reader);
	} else {
		put_sign(reader);
	}
}

void sql_name(struct strview sql, bool is_cut, struct name_text *text)
{
	struct sql_reader reader = {sql.bytes, sql.bytes + sql.size, text, .is_cut = is_cut};

	text->size = 0;
	while (reader.at < reader.end)
		take_token(&reader);
	while (ends_in(text, ";") || ends_in(text, " ") || (reader.is_cut && ends_in(text, ",")))
		text->size--;
	if (reader.is_cut)
		NAME_TEXT_ADD(text, MORE);
	else if (!text->size)
		NAME_TEXT_ADD(text, "(empty query)");
}
