/*
 * Finds whose the code between Haskell symbols is. GHC writes a module's definitions in the order
 * of their dependencies, and a function's closures just before it. So local code nearly always
 * comes before the code that uses it. What only data refers to can also come last in its module.
 */
#pragma once

#include "collector/symbols/haskell_names.h"
#include "collector/symbols/symbols.h"

/* False if that symbol is missing, or is not Haskell's. */
bool local_code_read_symbol(const struct symbols *symbols, size_t index,
			    struct haskell_symbol *parsed);

struct local_code {
	unsigned module_count; /* 2 if it cannot be known which of them it is in; 0 if in none */
	struct haskell_symbol modules[2];
	uint64_t start, end; /* the addresses for which this holds */
};

/* `after` is the index of the first symbol after the address, which is in none. */
void local_code_find(struct local_code *found, const struct symbols *symbols, size_t after,
		     uint64_t address);

/*
 * Gives a label of -fexpose-internal-symbols its unit. Returns whether it is a closure that is
 * known to be of the function `owner`.
 */
bool local_code_place_label(const struct symbols *symbols, size_t index,
			    struct haskell_symbol *label, struct haskell_symbol *owner);
