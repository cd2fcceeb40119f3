#include "collector/samples/unwinder.h"

#include "collector/samples/code_files.h"

#define FILES_MAX 256
#define STEPS_MAX (SAMPLE_STACK_BYTES_MAX / sizeof(uint64_t))

/* Other keys are hashes. */
enum {
	KEY_UNKNOWN,
	KEY_OF_NO_TABLES,
	KEY_OF_VDSO
};

void unwind_tables_finish(struct unwind_tables *tables)
{
	size_t cursor = 0;

	for (struct cfi_file *file; (file = map_next(&tables->files, &cursor));)
		cfi_file_destroy(file);
	map_finish(&tables->files);
}

void unwinder_finish(struct unwinder *unwinder)
{
	code_maps_finish(&unwinder->maps);
	buffer_finish(&unwinder->keys);
}

bool unwinder_has_code_at(struct unwinder *unwinder, uint64_t address)
{
	return code_maps_find(&unwinder->maps, address, &(uint64_t){0});
}

static struct cfi_file *keep(struct unwind_tables *tables, uint64_t key, struct cfi_file *file)
{
	if (file && tables->files.count == FILES_MAX)
		unwind_tables_finish(tables);
	if (file && map_put(&tables->files, key, file))
		return file;
	cfi_file_destroy(file);
	return NULL;
}

static struct cfi_file *load_tables(struct unwinder *unwinder, const struct code_object *object,
				    uint64_t *key)
{
	struct unwind_tables *tables = unwinder->tables;
	struct elf_file opened;

	if (!strcmp(object->path, "[vdso]")) {
		*key = KEY_OF_VDSO;
		return map_get(&tables->files, *key)
			       ?: keep(tables, *key, cfi_file_create_for_vdso());
	}
	if (!object->inode || !code_object_open(&opened, unwinder->maps.pid, object))
		return NULL;
	*key = hash_mix(hash_mix(hash_mix(opened.inode) ^ opened.size) ^ opened.changed_ns);

	struct cfi_file *file =
		map_get(&tables->files, *key) ?: keep(tables, *key, cfi_file_create(opened.fd));

	elf_file_close(&opened);
	return file;
}

static struct cfi_file *tables_of(struct unwinder *unwinder, const struct code_object *object)
{
	uint64_t *keys = buffer_extend_to(&unwinder->keys, (object->id + 1) * sizeof(*keys));

	if (!keys || keys[object->id] == KEY_OF_NO_TABLES)
		return NULL;

	struct cfi_file *file = map_get(&unwinder->tables->files, keys[object->id])
					?: load_tables(unwinder, object, &keys[object->id]);

	if (!file)
		keys[object->id] = KEY_OF_NO_TABLES;
	return file;
}

static enum cfi_step step(struct unwinder *unwinder, struct stack_copy stack,
			  struct native_frame *frame)
{
	uint64_t offset;
	const struct code_object *object =
		code_maps_find(&unwinder->maps, native_frame_place(frame), &offset);
	struct cfi_file *file = object ? tables_of(unwinder, object) : NULL;
	struct native_frame caller = *frame;
	const enum cfi_step result = file ? cfi_step(file, offset, stack, &caller) : CFI_FAILED;

	if (result == CFI_HAS_CALLER &&
	    !unwinder_has_code_at(unwinder, native_frame_place(&caller)))
		return CFI_FAILED;
	*frame = caller;
	return result;
}

/* As for Haskell, equal neighbours are one, and a deep stack keeps its two ends. */
static void add_address(struct unwound_stack *out, uintptr_t address)
{
	uintptr_t *gap = &out->addresses[1 + HASKELL_INNER_FRAMES];

	if (out->count > 1 && address == out->addresses[out->count - 1])
		return;
	if (out->count == 1 + HASKELL_FRAMES_MAX) {
		memmove(gap, gap + 1, HASKELL_OUTER_FRAMES * sizeof(*gap));
		*gap = 0;
		out->count--;
	}
	out->addresses[out->count++] = address;
}

bool unwinder_walk(struct unwinder *unwinder, struct native_frame *frame, struct strview stack,
		   struct unwound_stack *out)
{
	const struct stack_copy copy = {frame->registers[DWARF_RSP], stack};
	enum cfi_step result;
	size_t steps = 0;

	code_maps_age(&unwinder->maps);
	out->count = 0;
	add_address(out, frame->registers[DWARF_RIP]);
	/* Where a signal interrupted the code, this makes up a return address just after. */
	while ((result = steps++ < STEPS_MAX ? step(unwinder, copy, frame) : CFI_FAILED) ==
	       CFI_HAS_CALLER)
		add_address(out, native_frame_place(frame) + 1);
	return result == CFI_IS_OUTERMOST;
}
