#include "runtime/functions.h"

#include <errno.h>
#include <sys/auxv.h>

#include "base/macros.h"
#include "base/pages.h"
#include "runtime/rings.h"

#define HOOK_SITE_STEPS 32
#define ONE_UNLOAD (UINTPTR_MAX / 1024 + 1)

/* In place of a hook site's function. */
enum {
	HOOK_SITE_FREE,
	HOOK_SITE_CLAIMED,
	HOOK_SITE_UNLOADED
};

struct loaded_object {
	const struct link_map *map; /* NULL for code in no module */
	const ElfW(Ehdr) * header;
};

struct functions functions;

int functions_init(const char *program_path)
{
	const size_t size = HOOK_SITE_SLOTS * sizeof(struct hook_site);
	void *memory = pages_reserve(size);

	if (!memory)
		return -errno;
	functions.hook_sites = memory;
	functions.program_path = program_path;
	return 0;
}

/* glibc's struct dl_find_object. The rest of it differs between architectures. */
struct found_object {
	unsigned long long flags;
	void *map_start, *map_end;
	struct link_map *map;
	unsigned long long rest[12];
};

int glibc_find_object(void *address, struct found_object *found) IF_PRESENT;

/* For glibc before 2.35. It takes the loader's lock. */
static struct loaded_object place_by_dladdr(uintptr_t address)
{
	Dl_info found;
	struct link_map *map;

	if (!dladdr1((void *)address, &found, (void **)&map, RTLD_DL_LINKMAP))
		return (struct loaded_object){0};
	return (struct loaded_object){map, *map->l_name ? found.dli_fbase : NULL};
}

static struct loaded_object place_of(uintptr_t address)
{
	struct found_object found;

	BIND_ANY_VERSION(glibc_find_object, _dl_find_object);
	if (!glibc_find_object)
		return place_by_dladdr(address);
	if (glibc_find_object((void *)address, &found))
		return (struct loaded_object){0};
	/* Of a program with gaps between its segments, that finds only the one segment. */
	return (struct loaded_object){found.map, *found.map->l_name ? found.map_start : NULL};
}

static struct build_id build_id_of(struct loaded_object place)
{
	const ElfW(Ehdr) *header = place.header;
	const ElfW(Phdr) *segments = (const void *)getauxval(AT_PHDR);
	size_t count = place.map && !header ? getauxval(AT_PHNUM) : 0;
	struct build_id id = {0};

	/* Only the first page is sure to be there. */
	if (header && !memcmp(header, ELFMAG, SELFMAG) &&
	    header->e_phoff + header->e_phnum * sizeof(*segments) <= 4096) {
		segments = (const void *)((const char *)header + header->e_phoff);
		count = header->e_phnum;
	}
	for (size_t i = 0; i < count; i++) {
		if (segments[i].p_type == PT_NOTE)
			build_id_find(&id, (const char *)(place.map->l_addr + segments[i].p_vaddr),
				      segments[i].p_filesz);
	}
	return id;
}

static uint16_t module_intern(struct loaded_object place)
{
	const char *path = !place.map           ? "(no module)"
			   : *place.map->l_name ? place.map->l_name
						: functions.program_path;
	const size_t size = strlen(path) + 1, kept = min_u64(size, MODULE_PATH_MAX);
	const struct build_id id = build_id_of(place);
	char strings[sizeof(id) + MODULE_PATH_MAX];

	memcpy(mempcpy(strings, &id, sizeof(id)), path + size - kept, kept);
	return site_intern(&rings.memory->sites, &(struct evtap_site){strings, sizeof(id) + kept});
}

/* Its strings are its module's number, which is shorter than any other site's three NULs. */
static uint16_t function_intern(uintptr_t function, struct loaded_object place, uint16_t module)
{
	if (module == SITE_OVERFLOW)
		return SITE_OVERFLOW;
	return site_intern(&rings.memory->sites,
			   &(struct evtap_site){(const char *)&module, sizeof(module),
						function - (place.map ? place.map->l_addr : 0)});
}

struct hook_site *hook_site_get(uintptr_t function, uintptr_t pc, struct hook_site *spare)
{
	struct hook_site *vacant = NULL;
	uintptr_t state = HOOK_SITE_CLAIMED;

	for (unsigned int step = 0; step < HOOK_SITE_STEPS; step++) {
		struct hook_site *hook = hook_site_at(pc, step);
		uintptr_t seen = atomic_load_explicit(&hook->function, memory_order_relaxed);

		if (hook_site_matches(hook, function, pc))
			return hook;
		if (!vacant && (seen == HOOK_SITE_FREE || seen == HOOK_SITE_UNLOADED)) {
			vacant = hook;
			state = seen;
		}
		if (seen == HOOK_SITE_FREE)
			break;
	}

	const int saved = errno;
	const struct loaded_object place = place_of(function);
	const uint16_t site = function_intern(function, place, module_intern(place));

	errno = saved;
	if (!vacant || atomic_load(&functions.unloading) ||
	    !atomic_compare_exchange_strong(&vacant->function, &state, HOOK_SITE_CLAIMED))
		vacant = spare;
	vacant->pc = pc;
	vacant->site = site;
	atomic_store_explicit(&vacant->frame_words, 0, memory_order_relaxed);
	/* Pairs with hook_site_matches(): whoever sees the function sees its site. */
	atomic_store_explicit(&vacant->function, function, memory_order_release);
	return vacant;
}

void functions_begin_unload(void)
{
	atomic_fetch_add(&functions.unloading, ONE_UNLOAD);
}

/* Another thread may have loaded something else in the gap already, so sites are compared. */
static int forget_unloaded(struct dl_phdr_info *first UNUSED, size_t size UNUSED, void *data UNUSED)
{
	struct loaded_object last = {0};
	uint16_t module = 0;

	for (size_t i = 0; i < HOOK_SITE_SLOTS; i++) {
		struct hook_site *hook = &functions.hook_sites[i];
		/* Pairs with hook_site_get(), as hook_site_matches() does. */
		uintptr_t function = atomic_load_explicit(&hook->function, memory_order_acquire);

		if (function <= HOOK_SITE_UNLOADED)
			continue;

		struct loaded_object place = place_of(function);

		if (place.map && place.map != last.map)
			module = module_intern(last = place);
		if (!place.map || function_intern(function, place, module) != hook->site)
			atomic_store(&hook->function, HOOK_SITE_UNLOADED);
	}
	return 1;
}

void functions_end_unload(bool started)
{
	/* For its lock, which keeps other threads from unloading what we look at. */
	if (started)
		dl_iterate_phdr(forget_unloaded, NULL);
	/* Pairs with hook_site_matches(): no hook site of the code that has gone is seen again. */
	atomic_fetch_sub_explicit(&functions.unloading, ONE_UNLOAD, memory_order_release);
}
