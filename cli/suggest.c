#include "cli/suggest.h"

#include <string.h>
#include <sys/param.h>

#define WORD_MAX 32

/* An edit adds, removes or changes a letter, or swaps two neighbours. */
static size_t count_edits(const char *a, size_t a_size, const char *b, size_t b_size)
{
	size_t edits[WORD_MAX + 1][WORD_MAX + 1]; /* between the first i and the first j letters */

	for (size_t i = 0; i <= a_size; i++) {
		for (size_t j = 0; j <= b_size; j++) {
			size_t least = i + j;

			if (i && j)
				least = MIN(MIN(edits[i - 1][j], edits[i][j - 1]) + 1,
					    edits[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				least = MIN(least, edits[i - 2][j - 2] + 1);
			edits[i][j] = least;
		}
	}
	return edits[a_size][b_size];
}

void suggestion_consider(struct suggestion *suggestion, const char *candidate)
{
	const size_t size = strlen(candidate);

	if (size > WORD_MAX || suggestion->typed_size > WORD_MAX)
		return;

	const size_t edits =
		count_edits(suggestion->typed, suggestion->typed_size, candidate, size);

	if (edits <= size / 3 && (!suggestion->best || edits < suggestion->edits)) {
		suggestion->best = candidate;
		suggestion->edits = edits;
	}
}
