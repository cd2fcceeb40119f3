/* Turns the symbols of C and C++ into the names in their source. */
#pragma once

#include "collector/symbols/symbols.h"

/* Zeroed is ready for use. */
struct demangler {
	bool may_load_libraries; /* we are not inside the host */
	char *(*demangle)(const char *name, char *buffer, size_t *size, int *status);
};

/*
 * Drops a version, or a suffix of the optimiser's, from `symbol`. Returns its C++ name, to free(),
 * or NULL.
 */
char *demangle(struct demangler *demangler, char *symbol);

/* Copies a C++ name without its parameters, and without the type that a template returns. */
void demangle_copy_bare(char bare[SYMBOL_SIZE], const char *name);

/* Copies a name. One that is cut ends in a hash, so that it keeps a row of its own. */
void demangle_fit(char *name, size_t size, const char *whole);
