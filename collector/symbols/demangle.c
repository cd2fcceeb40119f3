#include "collector/symbols/demangle.h"

#include <ctype.h>
#include <dlfcn.h>
#include <stdio.h>

#include "base/map.h"

/* A C++ host has it. */
extern char *host_demangle(const char *name, char *buffer, size_t *size,
			   int *status) __asm__("__cxa_demangle")
	__attribute__((weak, visibility("default")));

/* In a C host, a plugin may have brought a C++ library along. */
char *demangle(struct demangler *demangler, char *symbol)
{
	static const char *const libraries[] = {"libstdc++.so.6", "libc++abi.so.1"};

	if (*symbol)
		symbol[1 + strcspn(symbol + 1, ".@")] = '\0'; /* as .lto_priv.0 */
	if (strncmp(symbol, "_Z", 2) != 0)
		return NULL;
	if (!demangler->demangle)
		demangler->demangle = host_demangle;
	for (size_t i = 0; i < ARRAY_SIZE(libraries) && !demangler->demangle; i++) {
		void *library =
			dlopen(libraries[i],
			       RTLD_LAZY | (demangler->may_load_libraries ? 0 : RTLD_NOLOAD));

		if (library)
			demangler->demangle = dlsym(library, "__cxa_demangle");
	}
	return demangler->demangle ? demangler->demangle(symbol, NULL, NULL, &(int){0}) : NULL;
}

void demangle_copy_bare(char bare[SYMBOL_SIZE], const char *name)
{
	const char *start = name, *end = strrchr(name, ')');
	int depth = 0;

	for (; end && end > name; end--) {
		depth += (*end == ')') - (*end == '(');
		if (!depth)
			break;
	}
	end = end ? end : name + strlen(name);
	depth = 0;
	for (const char *at = name; at < end; at++) {
		if (!depth && !strncmp(at, "operator", 8) && (at == start || at[-1] == ':') &&
		    !isalnum((unsigned char)at[8]) && at[8] != '_')
			break;
		depth += !!strchr("<({", *at) - !!strchr(">)}", *at);
		if (!depth && *at == ' ' && strncmp(at, " const::", 8) != 0)
			start = at + 1;
	}
	snprintf(bare, SYMBOL_SIZE, "%.*s", (int)(end - start), start);
}

void demangle_fit(char *name, size_t size, const char *whole)
{
	uint64_t hash = 0;

	if (snprintf(name, size, "%s", whole) < (int)size)
		return;
	for (; *whole; whole++)
		hash = hash_mix(hash ^ (uint8_t)*whole);
	snprintf(name + size - 12, 12, "...%08x", (uint32_t)hash);
}
