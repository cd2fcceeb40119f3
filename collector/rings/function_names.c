#include "collector/rings/function_names.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc.h"
#include "collector/symbols/debug_file.h"
#include "runtime/functions.h"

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
	if (open->symbols.file.is_open)
		debug_file_use(&open->symbols, "", path);
	else
		debug_file_by_build_id(&open->symbols, "", build_id_text(id).text);
	return open;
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
	demangle_copy_bare(bare, name);
	return (!*filter->keep || matches(filter->keep, name, bare)) &&
	       !matches(filter->drop, name, bare);
}

const char *function_names_get(struct function_names *names, const struct site_table *sites,
			       pid_t pid, uint16_t module, uint32_t address,
			       char name[FUNCTION_NAME_SIZE])
{
	const struct open_module *open = open_module(names, sites, pid, module);
	const struct symbol *found =
		symbols_at(&open->symbols, symbols_index_after(&open->symbols, address) - 1);
	char symbol[SYMBOL_SIZE];

	symbols_read_name(&open->symbols, found && found->address == address ? found : NULL, symbol,
			  sizeof(symbol));

	char *demangled = demangle(&names->demangler, symbol);

	if (!*symbol)
		snprintf(symbol, sizeof(symbol), "%s+0x%x", open->name, address);

	const char *whole = demangled ? demangled : symbol;
	const bool wanted = is_wanted(names->filter, whole);

	demangle_fit(name, FUNCTION_NAME_SIZE, whole);
	free(demangled);
	return wanted ? open->name : NULL;
}

void function_names_finish(struct function_names *names)
{
	for (size_t i = 0; i < MODULES_OPEN; i++)
		symbols_finish(&names->open[i].symbols);
}
