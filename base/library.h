/*
 * Shared libraries that are loaded on first use, so that other commands start without them.
 *
 *     #define ZLIB_FUNCTIONS(X) X(deflate) X(inflate)
 *     LIBRARY_DECLARE(libz, ZLIB_FUNCTIONS);       in a header
 *     LIBRARY_DEFINE(libz, ZLIB_FUNCTIONS)         in a file of meson's `library_sources`
 *
 *     if (!libz_load(&error))
 *             libz.deflate(&stream, Z_FINISH);
 *
 * The name is that of the library's file, and each pointer has the type that its header declares.
 * LIBRARY_DEFINE() is in base/library_define.h. Add the library itself to meson's `library_deps`.
 */
#pragma once

#include "base/error.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): these arguments are names in declarations */
#define LIBRARY_POINTER_(function) __typeof__(function) *function;

/* NAME_load() returns 0 or -ELIBACC. It may be called again, on the same thread. */
#define LIBRARY_DECLARE(name, FUNCTIONS)                                                           \
	int name##_load(struct error *error);                                                      \
	extern struct name##_functions {                                                           \
		FUNCTIONS(LIBRARY_POINTER_)                                                        \
	} name

/* NOLINTEND(bugprone-macro-parentheses) */

/* Fills `pointers` with the address of each function in `names`, which ends with NULL. */
int library_load(const char *soname, const char *const *names, void **pointers,
		 struct error *error);
