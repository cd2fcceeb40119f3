#include "collector/samples/code_maps.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc.h"
#include "eventlog/schema.h"

/* dlclose() and dlopen() can put another file at a known address. This long, we may not notice. */
#define REREAD_NS (250 * NS_PER_MS)
/* An address that is not known may be in a new mapping, or may be no address. */
#define REREAD_ON_MISS_NS (10 * NS_PER_MS)
/* Reading the maps takes at most this part of the time. */
#define REREAD_SHARE 1000
#define MAPS_BYTES_MAX (16u << 20)

struct code_mapping {
	uint64_t start, end, offset;
	struct code_object *object;
};

static struct code_object *get_object(struct code_maps *maps, const struct mapping *mapping,
				      const char *program)
{
	const char *path = mapping->path ?: mapping->is_vdso ? "[vdso]" : "anonymous memory";
	const size_t id = BUFFER_COUNT(&maps->objects, struct code_object *) + 1;
	const size_t length = strlen(path) - (mapping->is_deleted ? strlen(" (deleted)") : 0);

	buffer_for_each (struct code_object *, known, &maps->objects) {
		if ((*known)->inode == mapping->inode && !strncmp((*known)->path, path, length) &&
		    !(*known)->path[length])
			return *known;
	}

	struct code_object *object =
		id < CODE_OBJECT_IDS ? calloc(1, sizeof(*object) + length + 1) : NULL;

	if (!object || !buffer_append(&maps->objects, &object, sizeof(struct code_object *))) {
		free(object);
		return NULL;
	}
	*object = (struct code_object){id, mapping->inode, mapping->start, mapping->end,
				       !strcmp(path, program)};
	*(char *)mempcpy(object->path, path, length) = '\0';
	return object;
}

static void parse(struct code_maps *maps, char *text, struct buffer *mappings)
{
	char program[PATH_MAX] = "";

	if (readlink(proc_path(maps->pid, "exe").text, program, sizeof(program) - 1) < 0)
		*program = '\0';
	for (struct mapping mapping; (mapping = proc_next_mapping(&text)).end;) {
		struct code_object *object =
			mapping.mode[2] == 'x' ? get_object(maps, &mapping, program) : NULL;

		if (object)
			buffer_append(mappings,
				      &(struct code_mapping){mapping.start, mapping.end,
							     mapping.offset, object},
				      sizeof(struct code_mapping));
	}
}

static const struct code_object *program_of(const struct buffer *mappings)
{
	buffer_for_each (const struct code_mapping, mapping, mappings) {
		if (mapping->object->is_program)
			return mapping->object;
	}
	return NULL;
}

/*
 * A process that has gone has no maps, and keeps those that we have. After an exec(), samples of
 * the old program may still be on their way, so the new maps count only when they are seen again.
 */
static void read_maps(struct code_maps *maps, uint64_t now_ns)
{
	struct buffer text = {0}, mappings = {0};
	int err = file_read_at_most(proc_path(maps->pid, "maps").text, MAPS_BYTES_MAX, &text);

	if (err == -EACCES && maps->early_fd > 0 && !lseek(maps->early_fd, 0, SEEK_SET))
		err = file_read_rest(maps->early_fd, MAPS_BYTES_MAX, &text);
	if (!err)
		parse(maps, (char *)text.bytes, &mappings);
	buffer_finish(&text);
	maps->doubts_image = !maps->doubts_image && maps->mappings.size &&
			     program_of(&mappings) != program_of(&maps->mappings);
	if (mappings.size && !maps->doubts_image) {
		buffer_finish(&maps->mappings);
		maps->mappings = mappings;
	} else {
		buffer_finish(&mappings);
	}
	maps->read_ns = clock_now_ns();
	maps->cost_ns = maps->read_ns - now_ns;
}

static int compare_mapping(const void *address, const void *item)
{
	const struct code_mapping *mapping = item;

	return (*(const uint64_t *)address >= mapping->end) -
	       (*(const uint64_t *)address < mapping->start);
}

static const struct code_mapping *search(const struct code_maps *maps, uint64_t address)
{
	return maps->mappings.size ? bsearch(&address, maps->mappings.bytes,
					     BUFFER_COUNT(&maps->mappings, struct code_mapping),
					     sizeof(struct code_mapping), compare_mapping)
				   : NULL;
}

struct code_object *code_maps_find(struct code_maps *maps, uint64_t address, uint64_t *offset)
{
	const struct code_mapping *mapping = search(maps, address);

	if (maps->pid && (!mapping || !maps->is_checked)) {
		const uint64_t now_ns = clock_now_ns();
		const uint64_t wait_ns =
			mapping || maps->doubts_image
				? max_u64(REREAD_NS,
					  min_u64(REREAD_SHARE * maps->cost_ns, 2 * NS_PER_S))
				: max_u64(REREAD_ON_MISS_NS, 20 * maps->cost_ns);

		maps->is_checked = true;
		if (!maps->read_ns || now_ns - maps->read_ns >= wait_ns) {
			read_maps(maps, now_ns);
			mapping = search(maps, address);
		}
	}
	if (!mapping)
		return NULL;
	*offset = address - mapping->start + mapping->offset;
	return mapping->object;
}

void code_maps_age(struct code_maps *maps)
{
	maps->is_checked = false;
}

void code_maps_forget(struct code_maps *maps)
{
	maps->mappings.size = 0;
	maps->read_ns = 0;
}

void code_maps_finish(struct code_maps *maps)
{
	buffer_for_each (struct code_object *, object, &maps->objects)
		free(*object);
	buffer_finish(&maps->objects);
	buffer_finish(&maps->mappings);
}
