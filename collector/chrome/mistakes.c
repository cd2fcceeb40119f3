#include "collector/chrome/mistakes.h"

static bool has_word_near(struct strview piece, size_t at, const char *word)
{
	for (size_t from = at - min_u64(at, 2); from <= at; from++) {
		if (from + strlen(word) <= piece.size &&
		    !strncasecmp(piece.bytes + from, word, strlen(word)))
			return true;
	}
	return false;
}

const char *chrome_name_mistake(struct strview piece, size_t at)
{
	size_t before = at - min_u64(at, 1);

	if (has_word_near(piece, at, "nan") || has_word_near(piece, at, "inf"))
		return "JSON has no NaN or Infinity; write null in their place";
	while (before && strchr(" \t\r\n", piece.bytes[before - 1]))
		before--;
	if (before && piece.bytes[before - 1] == ',' && strchr("]}", piece.bytes[at - 1]))
		return "JSON allows no comma before a closing bracket";
	return NULL;
}
