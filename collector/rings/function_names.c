#include "collector/rings/function_names.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "base/proc.h"
#include "runtime/functions.h"

#define SYMBOL_SIZE 4096

/* A C++ host has it. */
extern char *host_demangle(const char *name, char *buffer, size_t *size,
			   int *status) __asm__("__cxa_demangle")
	__attribute__((weak, visibility("default")));

/* For a path that no longer leads to the file, as a relative one after a chdir(). */
static void open_mapped(struct symbols *symbols, pid_t pid, const struct build_id *id)
{
	struct buffer maps = {0};
	char *rest = file_read(proc_path(pid, "maps").text, &maps) ? NULL : (char *)maps.bytes;

	for (struct mapping mapping; (mapping = proc_next_mapping(&rest)).end;) {
		if (mapping.path && !strcmp(mapping.mode, "r-xp") &&
		    strncmp(mapping.path, "/dev/", 5) != 0 &&
		    !symbols_init(symbols, mapping.path, id))
			break;
	}
	buffer_finish(&maps);
}

/* Where a distribution's packages of debugging symbols put them. */
static void open_debug_file(struct symbols *symbols, const struct build_id *id)
{
	char path[128], *at = stpcpy(path, "/usr/lib/debug/.build-id/");
	struct symbols full;

	for (size_t i = 0; i < sizeof(id->bytes); i++)
		at += sprintf(at, i ? "%02x" : "%02x/", id->bytes[i]);
	memcpy(at, ".debug", sizeof(".debug"));
	if (symbols_init(&full, path, id))
		return;
	symbols_finish(symbols);
	*symbols = full;
}

static const struct open_module *open_module(struct function_names *names,
					     const struct site_table *sites, pid_t pid,
					     uint16_t number)
{
	for (size_t i = 0; i < MODULES_OPEN; i++) {
		if (names->open[i].site == number)
			return &names->open[i];
	}

	struct open_module *open = &names->open[names->opened++ % MODULES_OPEN];
	struct module module = {0};
	struct site_copy site;
	char path[PATH_MAX];

	site_read(sites, number, &site);
	memcpy(&module, site.strings, min_u64(site.size, sizeof(module) - 1));

	const struct build_id *id = &module.build_id;
	const bool has_id = memcmp(id, &(struct build_id){0}, sizeof(*id)) != 0;

	snprintf(open->name, sizeof(open->name), "%.255s", basename(module.path));
	snprintf(path, sizeof(path), "%s%s", *module.path == '/' ? "" : proc_path(pid, "cwd/").text,
		 module.path);
	open->site = number;
	symbols_finish(&open->symbols);
	/* The program's file may have been replaced, and a relative path may lead elsewhere by now.
	 */
	if (symbols_init(&open->symbols, path, id) && has_id &&
	    symbols_init(&open->symbols, proc_path(pid, "exe").text, id))
		open_mapped(&open->symbols, pid, id);
	if (!open->symbols.has_locals && has_id)
		open_debug_file(&open->symbols, id);
	return open;
}

/* NULL, or a string to free(). In a C host, a plugin may have brought a C++ library along. */
static char *demangle(struct function_names *names, const char *symbol)
{
	static const char *const libraries[] = {"libstdc++.so.6", "libc++abi.so.1"};

	if (strncmp(symbol, "_Z", 2) != 0)
		return NULL;
	if (!names->demangle)
		names->demangle = host_demangle;
	for (size_t i = 0; i < ARRAY_SIZE(libraries) && !names->demangle; i++) {
		void *library = dlopen(libraries[i],
				       RTLD_LAZY | (names->may_load_libraries ? 0 : RTLD_NOLOAD));

		if (library)
			names->demangle = dlsym(library, "__cxa_demangle");
	}
	return names->demangle ? names->demangle(symbol, NULL, NULL, &(int){0}) : NULL;
}

/* Copies a C++ name without its parameters, and without the type that a template returns. */
static void copy_bare(char bare[SYMBOL_SIZE], const char *name)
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

static bool matches(const char *globs, const char *name, const char *bare)
{
	char glob[FUNCTION_GLOBS_SIZE];

	while (*(globs += strspn(globs, ", "))) {
		size_t size = 0;

		/* A comma among a C++ name's parameters is part of the glob. */
		for (int depth = 0; *globs && (*globs != ',' || depth > 0); globs++) {
			depth += (*globs == '(') - (*globs == ')');
			glob[size++] = *globs;
		}
		while (size && glob[size - 1] == ' ')
			size--;
		glob[size] = '\0';
		if (!strcmp(glob, name) || !fnmatch(glob, name, 0) || !fnmatch(glob, bare, 0))
			return true;
	}
	return false;
}

static bool is_wanted(const struct function_filter *filter, const char *name)
{
	char bare[SYMBOL_SIZE];

	if (!filter)
		return true;
	copy_bare(bare, name);
	return (!*filter->keep || matches(filter->keep, name, bare)) &&
	       !matches(filter->drop, name, bare);
}

/* A name that is cut ends in a hash, so that it keeps a row of its own. */
static void fit(char name[FUNCTION_NAME_SIZE], const char *whole)
{
	uint64_t hash = 0;

	if (snprintf(name, FUNCTION_NAME_SIZE, "%s", whole) < FUNCTION_NAME_SIZE)
		return;
	for (; *whole; whole++)
		hash = hash_mix(hash ^ (uint8_t)*whole);
	snprintf(name + FUNCTION_NAME_SIZE - 12, 12, "...%08x", (uint32_t)hash);
}

const char *function_names_get(struct function_names *names, const struct site_table *sites,
			       pid_t pid, uint16_t module, uint32_t address,
			       char name[FUNCTION_NAME_SIZE])
{
	const struct open_module *open = open_module(names, sites, pid, module);
	char symbol[SYMBOL_SIZE];

	/* What follows is a symbol's version, or a suffix of the optimiser's such as .lto_priv.0 */
	if (symbols_find(&open->symbols, address, symbol, sizeof(symbol)))
		symbol[1 + strcspn(symbol + 1, ".@")] = '\0';
	else
		snprintf(symbol, sizeof(symbol), "%s+0x%x", open->name, address);

	char *demangled = demangle(names, symbol);
	const char *whole = demangled ? demangled : symbol;
	const bool wanted = is_wanted(names->filter, whole);

	fit(name, whole);
	free(demangled);
	return wanted ? open->name : NULL;
}

void function_names_finish(struct function_names *names)
{
	for (size_t i = 0; i < MODULES_OPEN; i++)
		symbols_finish(&names->open[i].symbols);
}
