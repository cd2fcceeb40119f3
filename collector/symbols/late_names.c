#include "collector/symbols/late_names.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "collector/symbols/debug_file.h"
#include "eventlog/schema.h"

#define BUILDS_MAX 128

struct known_build {
	struct build_id_text id;
	const char *given_path;    /* NULL unless it is from the user */
	char object[NAME_MAX + 1]; /* empty until a target has it */
	struct code_index index;
	bool is_refused;
};

static struct {
	bool is_enabled;      /* set before there are threads */
	pthread_mutex_t lock; /* guards the rest */
	struct known_build *builds;
	size_t count;
	struct demangler demangler;
} late = {.lock = PTHREAD_MUTEX_INITIALIZER};

void late_names_enable(void)
{
	late.is_enabled = late.demangler.may_load_libraries = true;
}

static struct known_build *add_build(void)
{
	if (!late.builds)
		late.builds = calloc(BUILDS_MAX, sizeof(*late.builds));
	return late.builds && late.count < BUILDS_MAX ? &late.builds[late.count++] : NULL;
}

int late_names_add_file(const char *path)
{
	struct elf_file file;
	struct known_build *build = NULL;
	int err = elf_file_open(&file, path);

	if (!err && !*build_id_text(&file.build_id).text)
		err = -ENOKEY;
	if (!err && !elf_file_section_of_type(&file, SHT_SYMTAB))
		err = -ENODATA;
	if (!err)
		err = (build = add_build()) ? symbols_read(&build->index.symbols, &file) : -ENOMEM;
	elf_file_close(&file);
	if (err)
		return err;
	build->id = build_id_text(&build->index.symbols.file.build_id);
	build->given_path = path;
	code_index_complete(&build->index);
	return 0;
}

static struct known_build *get_build(struct strview build_id)
{
	struct build_id_text id;

	snprintf(id.text, sizeof(id.text), "%.*s", (int)build_id.size, build_id.bytes);
	for (size_t i = 0; i < late.count; i++) {
		if (!strcmp(late.builds[i].id.text, id.text))
			return &late.builds[i];
	}

	struct known_build *build = add_build();

	if (build) {
		build->id = id;
		if (debug_file_by_build_id(&build->index.symbols, "", id.text))
			code_index_complete(&build->index);
	}
	return build;
}

static bool is_library(const char *name)
{
	const char *suffix = strstr(basename(name), ".so");

	return suffix && (!suffix[3] || suffix[3] == '.');
}

bool late_names_find(struct code_name *found, struct strview object, struct strview build_id,
		     uint64_t address, unsigned flags)
{
	if (!late.is_enabled || !build_id.size || !object.size || !address)
		return false;
	pthread_mutex_lock(&late.lock);

	struct known_build *build = get_build(build_id);

	*found->name = '\0';
	if (build) {
		snprintf(build->object, sizeof(build->object), "%.*s", (int)object.size,
			 object.bytes);
		code_name_find(found,
			       &(struct code_namer){&build->index, &late.demangler,
						    !is_library(build->object)},
			       code_position(address, flags & FUNCTION_RETURN));
	}
	pthread_mutex_unlock(&late.lock);
	return *found->name;
}

bool late_names_outdate(struct strview notice)
{
	char start[NAME_MAX + sizeof(STRIPPED_NOTICE)];
	bool is_outdated = false;

	if (!late.is_enabled)
		return false;
	pthread_mutex_lock(&late.lock);
	for (size_t i = 0; i < late.count && !is_outdated; i++) {
		const size_t size =
			snprintf(start, sizeof(start), "%s" STRIPPED_NOTICE, late.builds[i].object);

		is_outdated = late.builds[i].index.symbols.has_locals && notice.size >= size &&
			      !memcmp(notice.bytes, start, size);
	}
	pthread_mutex_unlock(&late.lock);
	return is_outdated;
}

static const struct known_build *find_wanted(const char *path)
{
	for (size_t i = 0; i < late.count; i++) {
		const struct known_build *build = &late.builds[i];

		if (*build->object && !build->index.symbols.has_locals &&
		    (is_library(build->object) ? !strncmp(basename(path), build->object,
							  strcspn(build->object, ".") + 1)
					       : !is_library(path)))
			return build;
	}
	return NULL;
}

bool late_names_next_mismatch(struct build_mismatch *mismatch)
{
	const struct known_build *wanted = NULL;

	pthread_mutex_lock(&late.lock);
	for (size_t i = 0; i < late.count && !wanted; i++) {
		struct known_build *given = &late.builds[i];

		if (given->given_path && !*given->object && !given->is_refused &&
		    (wanted = find_wanted(given->given_path))) {
			given->is_refused = true;
			*mismatch = (struct build_mismatch){given->given_path, wanted->object,
							    given->id, wanted->id};
		}
	}
	pthread_mutex_unlock(&late.lock);
	return wanted;
}
