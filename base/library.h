/*
 * Shared libraries that are loaded on first use, so that other commands start without them.
 *
 *     #define ZLIB_FUNCTIONS(X) X(deflate) X(inflate)
 *     LIBRARY(libz, ZLIB_FUNCTIONS);
 *
 *     if (!libz_load(&error))
 *             libz.deflate(&stream, Z_FINISH);
 *
 * The name is that of the library's file, and each pointer has the type of its function. In meson,
 * add the header with these lines to `library_headers`, and the library to `library_deps`.
 */
#pragma once

#include "base/error.h"

/* Sets each pointer to the function in `names`, which ends with NULL. Returns 0 or -ELIBACC. */
int library_load(const char *soname, const char *const *names, void **pointers,
		 struct error *error);

/* NOLINTBEGIN(bugprone-macro-parentheses): these arguments are names in declarations */
#define LIBRARY_POINTER_(function) __typeof__(function) *function;
#define LIBRARY_NAME_(function) #function,
#define LIBRARY_ADDRESS_(function) (void *)function,

#ifdef LIBRARY_LINKED /* see cli/meson.build */
#define LIBRARY(name, FUNCTIONS)                                                                   \
	__attribute__((visibility("default"))) void *name##_linked[] = {FUNCTIONS(LIBRARY_ADDRESS_)}
#else
/* The pointers are weak, so that all files share one copy. The build defines the soname. */
#define LIBRARY(name, FUNCTIONS)                                                                   \
	extern const char name##_soname[];                                                         \
	extern struct name##_functions {                                                           \
		FUNCTIONS(LIBRARY_POINTER_)                                                        \
	} name;                                                                                    \
	static inline int name##_load(struct error *error)                                         \
	{                                                                                          \
		static const char *const names[] = {FUNCTIONS(LIBRARY_NAME_) NULL};                \
		return library_load(name##_soname, names, (void **)&name, error);                  \
	}                                                                                          \
	__attribute__((weak)) struct name##_functions name
#endif
/* NOLINTEND(bugprone-macro-parentheses) */
