/* Turns GHC's symbols into the names in the source. */
#pragma once

#include <stdbool.h>

#define HASKELL_PART_SIZE 512

struct haskell_symbol {
	char unit[HASKELL_PART_SIZE]; /* empty for the main package */
	char module[HASKELL_PART_SIZE];
	char name[HASKELL_PART_SIZE]; /* GHC's own, as $winsert1 */
	bool is_constructor;
	bool is_label;   /* of -fexpose-internal-symbols, so its unit is not known */
	bool is_closure; /* a label of code inside another definition */
};

/* False if it is not a symbol of Haskell code. */
bool haskell_symbol_parse(struct haskell_symbol *parsed, const char *symbol);

bool haskell_symbols_share_module(const struct haskell_symbol *one,
				  const struct haskell_symbol *other);

/* Whether it is of the program's own packages. */
bool haskell_symbol_is_own(const struct haskell_symbol *symbol);

bool haskell_is_operator(const char *name);

/* What one of GHC's names is a part or a copy of. */
struct haskell_function {
	char name[HASKELL_PART_SIZE];     /* empty if the source gives it none */
	char instance[HASKELL_PART_SIZE]; /* a class and a type, which GHC has run together */
	bool is_method;
};

void haskell_function_of(struct haskell_function *function, const char *name);

/*
 * GHC calls the parts of `parse` parse1, parse2 and so on, but so may a programmer. Returns the
 * length of the name without such a number, or 0 if it has none or is well known with it.
 */
unsigned haskell_stem_length(const char *name);

/* As Data.Map.Internal.insert, GHC.Base.(++) or Main.show (instance ShowOrder). */
void haskell_function_print(char *text, unsigned size, const char *module,
			    const struct haskell_function *function);
