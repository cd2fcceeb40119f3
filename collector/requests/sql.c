/* Takes the values out of a statement, by the lexical rules of PostgreSQL's SQL. */
#include "collector/requests/names.h"

#include "base/digits.h"

#define MORE "..."
#define ROOM (REQUEST_NAME_MAX - sizeof(MORE))

#define LISTS_MAX 8 /* inside one another */

/* What follows IN, or an array. Offsets are into the text, and `last_size` is of an item. */
struct sql_list {
	size_t depth, item_at, last_size;
};

struct sql_reader {
	const char *at, *end;
	struct name_text *text;
	bool has_space;     /* since the last token */
	bool follows_value; /* so a sign is an operator */
	bool awaits_handle; /* the name of a cursor, a savepoint or a prepared statement */
	bool is_cut;
	size_t depth, list_count;
	struct sql_list *lists;
};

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

static char last_letter(const struct name_text *text)
{
	return text->size ? text->bytes[text->size - 1] : '\0';
}

/* `keyword` is in lower case. */
static bool is_keyword(const char *word, size_t size, const char *keyword)
{
	size_t same = 0;

	while (same < size && (word[same] | 0x20) == keyword[same])
		same++;
	return same == size && !keyword[same];
}

static bool ends_in_keyword(const struct name_text *text, const char *keyword)
{
	const size_t size = strlen(keyword);

	return text->size >= size && is_keyword(text->bytes + text->size - size, size, keyword) &&
	       (text->size == size || !is_word_part(text->bytes[text->size - size - 1]));
}

static void stop(struct sql_reader *reader)
{
	reader->at = reader->end;
	reader->is_cut = true;
}

/* Drivers differ in the spaces that they put round a value, so we choose those in a list. */
static void put(struct sql_reader *reader, const char *token, size_t size)
{
	struct name_text *text = reader->text;
	const char last = last_letter(text);

	if (text->size + 1 + size > ROOM) {
		stop(reader);
		return;
	}
	text->bytes[text->size] = ' ';
	text->size += (reader->has_space || last == ',') && last && last != '(' && last != '[' &&
		      *token != ',' && *token != ')' && *token != ']';
	name_text_add(text, token, size);
	reader->has_space = false;
}

static void put_value(struct sql_reader *reader)
{
	reader->follows_value = true;
	put(reader, "?", 1);
}

static struct sql_list *current_list(const struct sql_reader *reader)
{
	struct sql_list *list = reader->list_count ? &reader->lists[reader->list_count - 1] : NULL;

	return list && list->depth == reader->depth ? list : NULL;
}

/* An item that repeats the one before it goes, so a list reads the same at any length. */
static void end_item(struct name_text *text, struct sql_list *list)
{
	const size_t gap = strlen(", "), size = text->size - min_u64(list->item_at, text->size);
	const char *item = text->bytes + text->size - size;

	if (size && size == list->last_size && list->item_at >= gap + size &&
	    !memcmp(item - gap - size, item, size))
		text->size -= gap + size;
	list->last_size = size;
	list->item_at = text->size + gap;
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
	struct name_text *text = reader->text;
	struct sql_list *list = current_list(reader);
	const char sign = *reader->at++;
	const bool closes = sign == ')' || sign == ']';
	const bool opens_list = sign == '[' || (sign == '(' && ends_in_keyword(text, "in"));

	if (list && (closes || sign == ','))
		end_item(text, list);
	put(reader, &sign, 1);
	reader->follows_value = closes;
	reader->list_count -= list && closes;
	reader->depth += (sign == '(' || sign == '[') - closes;
	if (opens_list && reader->list_count < LISTS_MAX)
		reader->lists[reader->list_count++] = (struct sql_list){reader->depth, text->size};
	if (sign == ')' && last_letter(text) == ')')
		drop_repeated_row(text);
}

static void skip_number(struct sql_reader *reader)
{
	do {
		const char letter = *reader->at++;

		if ((letter | 0x20) == 'e' && (peek(reader, 0) == '-' || peek(reader, 0) == '+'))
			reader->at++;
	} while (is_word_start(peek(reader, 0)) || is_digit(peek(reader, 0)) ||
		 peek(reader, 0) == '.');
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
			/* As in 'O'Brien', which is a mistake: the value goes on. */
			if (is_word_part(peek(reader, 0)))
				break;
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

static const char *const keywords_before_value[] = {"select", "and",    "or",   "between",
						    "then",   "else",   "when", "where",
						    "limit",  "offset", "not",  NULL};
static const char *const commands_with_handle[] = {"declare",  "fetch",      "move",
						   "close",    "savepoint",  "release",
						   "rollback", "deallocate", NULL};

static bool is_any_keyword(const char *word, size_t size, const char *const *keywords)
{
	while (*keywords && !is_keyword(word, size, *keywords))
		keywords++;
	return *keywords;
}

/* Drivers number their handles, so a handle with a digit is a value. */
static void put_name(struct sql_reader *reader, const char *name, size_t size)
{
	for (size_t i = 0; reader->awaits_handle && i < size; i++) {
		if (is_digit(name[i])) {
			put_value(reader);
			return;
		}
	}
	put(reader, name, size);
}

static void take_word(struct sql_reader *reader)
{
	const char *word = reader->at;

	while (reader->at < reader->end && is_word_part(*reader->at))
		reader->at++;

	const size_t size = reader->at - word;
	const char last = last_letter(reader->text);

	/* E'..', B'..', X'..' and N'..' are strings. */
	if (size == 1 && peek(reader, 0) == '\'') {
		skip_string(reader, (*word | 0x20) == 'e');
		return;
	}
	if ((last == '(' || last == '[' || last == ',' || last == '=') &&
	    (is_keyword(word, size, "null") || is_keyword(word, size, "true") ||
	     is_keyword(word, size, "false"))) {
		put_value(reader);
		return;
	}
	if (!last || last == ';')
		reader->awaits_handle = is_any_keyword(word, size, commands_with_handle);
	else if (reader->awaits_handle && is_keyword(word, size, "for"))
		reader->awaits_handle = false;
	put_name(reader, word, size);
	reader->follows_value = (peek(reader, 1) != '-' && peek(reader, 0) != '-') ||
				!is_any_keyword(word, size, keywords_before_value);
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
	put_name(reader, name, reader->at - name);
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
	struct sql_list lists[LISTS_MAX];
	struct sql_reader reader = {sql.bytes, sql.bytes + sql.size, text, .is_cut = is_cut,
				    .lists = lists};

	text->size = 0;
	while (reader.at < reader.end)
		take_token(&reader);
	if (current_list(&reader))
		end_item(text, current_list(&reader));
	while (last_letter(text) == ';' || last_letter(text) == ' ' ||
	       (reader.is_cut && last_letter(text) == ','))
		text->size--;
	if (reader.is_cut)
		NAME_TEXT_ADD(text, MORE);
	else if (!text->size)
		NAME_TEXT_ADD(text, "(empty query)");
}
