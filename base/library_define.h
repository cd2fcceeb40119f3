/* LIBRARY_DEFINE(): see base/library.h. */
#pragma once

#include "base/library.h"

#define LIBRARY_NAME_(function) #function,
#define LIBRARY_ADDRESS_(function) function,

#ifdef LIBRARY_LINKED /* see cli/meson.build */
#define LIBRARY_DEFINE(name, FUNCTIONS)                                                            \
	__attribute__((visibility("default"))) struct name##_functions name##_linked = {           \
		FUNCTIONS(LIBRARY_ADDRESS_)};
#else
#include "sonames.h" /* made by the build */
#define LIBRARY_DEFINE(name, FUNCTIONS)                                                            \
	struct name##_functions name;                                                              \
	int name##_load(struct error *error)                                                       \
	{                                                                                          \
		static const char *const names[] = {FUNCTIONS(LIBRARY_NAME_) NULL};                \
		return library_load(SONAME_##name, names, (void **)&name, error);                  \
	}
#endif
