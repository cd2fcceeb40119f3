/* Finds the word that was probably meant, for "did you mean". */
#pragma once

#include <stddef.h>

struct suggestion {
	const char *typed;
	size_t typed_size;
	const char *best; /* NULL while no candidate is close */
	size_t edits;     /* between the two */
};

/* Keeps the candidate if it is close to what was typed, and closer than the best so far. */
void suggestion_consider(struct suggestion *suggestion, const char *candidate);
