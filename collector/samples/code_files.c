#include "collector/samples/code_files.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/proc.h"
#include "collector/symbols/debug_file.h"

/* So many are kept for the family's next process. */
#define UNUSED_FILES_MAX 8

/* The devices are not compared: on overlayfs and btrfs, stat() and the maps give different ones. */
static bool open_as(struct elf_file *file, const char *path, const struct code_object *object)
{
	if (!elf_file_open(file, path) && file->inode == object->inode)
		return true;
	elf_file_close(file);
	return false;
}

/* The process may be in a container, or have gone. Its file may have been replaced or deleted. */
bool code_object_open(struct elf_file *file, pid_t pid, const struct code_object *object)
{
	char rooted[PATH_MAX + sizeof(struct proc_path)];

	snprintf(rooted, sizeof(rooted), "%s%s", proc_path(pid, "root").text, object->path);
	return open_as(file, rooted, object) || open_as(file, object->path, object) ||
	       open_as(file, proc_path(pid, "exe").text, object) ||
	       open_as(file,
		       proc_path(pid, "map_files/%" PRIx64 "-%" PRIx64, object->start, object->end)
			       .text,
		       object);
}

static void destroy(struct code_file *file)
{
	code_index_finish(&file->index);
	elf_file_close(&file->layout);
	free(file);
}

static struct code_file *find(const struct code_files *files, const struct elf_file *opened)
{
	buffer_for_each (struct code_file *, file, &files->all) {
		const struct elf_file *known = &(*file)->layout;

		if (known->inode == opened->inode && known->size == opened->size &&
		    known->changed_ns == opened->changed_ns &&
		    !memcmp(&known->build_id, &opened->build_id, sizeof(known->build_id)))
			return *file;
	}
	return NULL;
}

static struct code_file *add(struct code_files *files, struct elf_file *opened, pid_t pid,
			     const char *path)
{
	struct code_file *file = calloc(1, sizeof(*file));

	if (!file || !buffer_append(&files->all, &file, sizeof(struct code_file *))) {
		free(file);
		return NULL;
	}
	file->layout = *opened;
	file->layout.is_open = false;
	file->layout.sections = opened->segments = (struct buffer){0};
	if (!symbols_read(&file->index.symbols, opened))
		debug_file_use(&file->index.symbols, proc_path(pid, "root").text, path);
	code_index_complete(&file->index);
	return file;
}

struct code_file *code_files_get(struct code_files *files, pid_t pid,
				 const struct code_object *object)
{
	struct elf_file opened;

	if (!code_object_open(&opened, pid, object))
		return NULL;

	struct code_file *file = find(files, &opened) ?: add(files, &opened, pid, object->path);

	elf_file_close(&opened);
	if (file)
		file->users++;
	return file;
}

void code_files_release(struct code_files *files, struct code_file *file)
{
	struct code_file **all = BUFFER_ITEMS(&files->all, struct code_file *);
	const size_t count = BUFFER_COUNT(&files->all, struct code_file *);
	size_t unused = 0, kept = 0;

	if (!file || --file->users)
		return;
	for (size_t i = 0; i < count; i++)
		unused += !all[i]->users;
	for (size_t i = 0; i < count; i++) {
		if (all[i] == file)
			continue;
		if (!all[i]->users && unused-- > UNUSED_FILES_MAX)
			destroy(all[i]);
		else
			all[kept++] = all[i];
	}
	all[kept++] = file;
	files->all.size = kept * sizeof(struct code_file *);
}

void code_files_finish(struct code_files *files)
{
	buffer_for_each (struct code_file *, file, &files->all)
		destroy(*file);
	buffer_finish(&files->all);
}
