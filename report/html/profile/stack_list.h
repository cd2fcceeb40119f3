/* Sampled stacks as the page has them. Their frames are functions of a draft. */
#pragma once

#include "report/html/part.h"
#include "snapshot/draft_stacks.h"

/* The functions that the packed stacks name. Zeroed, with `draft` set, means none. */
struct listed_functions {
	struct draft *draft;
	struct map places;     /* in `indices`, plus 1 */
	struct buffer indices; /* of uint32_t: the draft's */
	size_t bytes;          /* about what they take in the page */
};

/* As stack_tally_rank(), with like stacks side by side. */
const struct sampled_stack **stacks_sort(const struct stack_tally *tally);

/*
 * For each stack: how many frames it shares with the one before, how many more it has, their places
 * in the list, its samples, and its time in units.
 */
void stacks_pack(const struct sampled_stack **stacks, uint64_t unit_ns,
		 struct listed_functions *list, struct buffer *packed);

/* Writes "functions": for each its name, kind, object, file and line. */
void listed_functions_write(const struct listed_functions *list, struct json *json);

/* Empties the list. */
void listed_functions_finish(struct listed_functions *list);
