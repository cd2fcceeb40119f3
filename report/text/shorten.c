#include "report/text/shorten.h"

#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"

#define ELLIPSIS "\xe2\x80\xa6"
#define LONGEST_WORD 16 /* in bytes. A longer one counts as several */
#define MOST_DIFFERENCES 3

/* Bytes of the name that are kept. Pieces may be empty, and may overlap. */
struct piece {
	size_t from, to;
};

enum {
	HEAD,
	TAIL,
	FIRST_DIFFERENCE,
	PIECES = FIRST_DIFFERENCE + MOST_DIFFERENCES,
};

struct shortening {
	const char *name;
	size_t length, width;
	struct piece pieces[PIECES];
	char text[2048];
};

static bool continues_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

static bool is_in_word(char byte)
{
	return (byte & 0x80) || (byte >= '0' && byte <= '9') ||
	       ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

/* A word ends with the signs that follow it. With `most` 1, these two step by a character. */
static bool starts_word(const char *at)
{
	return is_in_word(*at) && !is_in_word(at[-1]);
}

static size_t word_after(const struct shortening *name, size_t at, size_t most)
{
	size_t end = MIN(at + 1, name->length);

	while (end < name->length && (continues_character(name->name[end]) ||
				      (end - at < most && !starts_word(name->name + end))))
		end++;
	return end;
}

static size_t word_before(const struct shortening *name, size_t at, size_t most)
{
	size_t start = at ? at - 1 : 0;

	while (start && (continues_character(name->name[start]) ||
			 (at - start < most && !starts_word(name->name + start))))
		start--;
	return start;
}

/* Joins the pieces in `text`. False if they do not fit. */
static bool join_pieces(struct shortening *name)
{
	size_t used = 0;

	for (size_t at = 0, end, next; at<name->length; at = end> at ? end : next) {
		end = at;
		next = name->length;
		for (const struct piece *each = name->pieces; each < name->pieces + PIECES;
		     each++) {
			if (each->from <= at)
				end = MAX(end, each->to);
			else if (each->from < each->to)
				next = MIN(next, each->from);
		}

		const size_t size = end > at ? end - at : strlen(ELLIPSIS);

		if (used + size >= sizeof(name->text))
			return false;
		memcpy(name->text + used, end > at ? name->name + at : ELLIPSIS, size);
		used += size;
	}
	name->text[used] = '\0';
	return text_width(name->text) <= name->width;
}

/* False if that changes nothing, or does not fit. */
static bool keep(struct shortening *name, int index, size_t from, size_t to)
{
	const struct piece old = name->pieces[index];

	name->pieces[index] = (struct piece){from, to};
	if ((from != old.from || to != old.to) && join_pieces(name))
		return true;
	name->pieces[index] = old;
	return false;
}

static bool grow(struct shortening *name, int index, size_t most)
{
	const struct piece piece = name->pieces[index];

	if (index == TAIL)
		return keep(name, index, word_before(name, piece.from, most), piece.to);
	return (index == HEAD || piece.to) &&
	       keep(name, index, piece.from, word_after(name, piece.to, most));
}

/* The last place before `limit` at which another name starts to differ, or 0. */
static size_t find_difference(const char *name, struct name_list others, size_t limit)
{
	size_t last = 0;

	for (size_t i = 0; i < others.count; i++) {
		const char *other = others.names[i];
		size_t at = 0;

		while (at < limit && name[at] && name[at] == other[at])
			at++;
		if (at < limit && name[at] != other[at])
			last = MAX(last, at);
	}
	return last;
}

/* The names that are most like it come first, as they are the hardest to tell from it. */
static void keep_differences(struct shortening *name, struct name_list others)
{
	size_t limit = name->length + 1;

	for (int index = FIRST_DIFFERENCE; index < PIECES; index++) {
		const size_t at = MIN(find_difference(name->name, others, limit), name->length - 1);

		if (!at)
			return;
		for (size_t most = LONGEST_WORD; most; most /= 2) {
			const size_t from = word_before(name, at + 1, most),
				     to = word_after(name, at, most);

			if ((most == 1 || to - from <= name->width / 2) &&
			    keep(name, index, from, to))
				break;
		}
		limit = name->pieces[index].from;
		if (index == FIRST_DIFFERENCE)
			grow(name, HEAD, LONGEST_WORD / 2);
	}
}

size_t shorten_name(char *copy, size_t size, const char *name, struct name_list others,
		    size_t width)
{
	if (text_width(name) <= width || !width)
		return text_fit(copy, size, name, width);

	const size_t length = strlen(name);
	struct shortening result = {name, length, width, .pieces[TAIL] = {length, length}};

	keep_differences(&result, others);
	if (!result.pieces[HEAD].to)
		grow(&result, HEAD, LONGEST_WORD / 2);
	if (!grow(&result, TAIL, LONGEST_WORD))
		grow(&result, TAIL, LONGEST_WORD / 4);
	/* The end says more: a file's name, a function's, or a query's table and condition. */
	while (length - result.pieces[TAIL].from < width * 3 / 5 &&
	       grow(&result, TAIL, LONGEST_WORD))
		continue;
	for (bool grew = true; grew;) {
		grew = grow(&result, TAIL, LONGEST_WORD);
		grew |= grow(&result, FIRST_DIFFERENCE, LONGEST_WORD);
		grew |= grow(&result, HEAD, LONGEST_WORD);
	}
	join_pieces(&result);

	/* A part of a word is of use only if it is long. */
	const bool has_room =
		text_width(result.text) + LONGEST_WORD / 3 < width || !result.pieces[HEAD].to;

	while (has_room && grow(&result, HEAD, 1))
		continue;
	join_pieces(&result);
	return text_fit(copy, size, result.text, width);
}
