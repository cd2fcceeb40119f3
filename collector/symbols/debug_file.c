#include "collector/symbols/debug_file.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#define DEBUG_FOLDER "/usr/lib/debug"

PRINTF_LIKE(3, 4)
static bool try_path(struct symbols *symbols, const char *build_id, const char *format, ...)
{
	char path[PATH_MAX];
	struct elf_file file;
	struct symbols full;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);

	const bool found = !elf_file_open(&file, path) &&
			   !strcmp(build_id_text(&file.build_id).text, build_id) &&
			   elf_file_section_of_type(&file, SHT_SYMTAB) &&
			   !symbols_read(&full, &file);

	elf_file_close(&file);
	if (found) {
		symbols_finish(symbols);
		*symbols = full;
	}
	return found;
}

bool debug_file_by_build_id(struct symbols *symbols, const char *root, const char *build_id)
{
	return strlen(build_id) > 2 && !build_id[strspn(build_id, "0123456789abcdef")] &&
	       try_path(symbols, build_id, "%s" DEBUG_FOLDER "/.build-id/%.2s/%s.debug", root,
			build_id, build_id + 2);
}

/* The places are those where GDB looks. */
static bool follow_link(struct symbols *symbols, const char *root, const char *path,
			const char *build_id)
{
	const ElfW(Shdr) *link = elf_file_section_named(&symbols->file, ".gnu_debuglink");
	const int folder = (int)(basename(path) - path);
	char name[NAME_MAX + 1];

	if (!link)
		return false;
	elf_file_read_string(&symbols->file, name, sizeof(name), link->sh_offset);
	return !strchr(name, '/') &&
	       (try_path(symbols, build_id, "%s%.*s%s", root, folder, path, name) ||
		try_path(symbols, build_id, "%s%.*s.debug/%s", root, folder, path, name) ||
		try_path(symbols, build_id, "%s" DEBUG_FOLDER "%.*s%s", root, folder, path, name));
}

void debug_file_use(struct symbols *symbols, const char *root, const char *path)
{
	const struct build_id_text id = build_id_text(&symbols->file.build_id);

	if (symbols->has_locals || !*id.text)
		return;
	for (;; root = "") {
		if (debug_file_by_build_id(symbols, root, id.text) ||
		    follow_link(symbols, root, path, id.text) || !*root)
			return;
	}
}
