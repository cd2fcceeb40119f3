#include "preload/ghc_runtime.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"

/* These read other objects' variables, and the padding between them. */
#define UNCHECKED __attribute__((no_sanitize("address", "thread")))

/* The variables of the runtime's RtsFlags.c lie within this many words of each other. */
#define NEIGHBOURHOOD 128
#define ARGUMENTS_MAX 4096
#define OPTIONAL_HOOK 5 /* gcDoneHook */

/* The front of the runtime's RtsConfig. */
struct rts_config {
	uint32_t rtsopts;
	uintptr_t suggestions;
	const char *built_in_options;
	uintptr_t has_haskell_main, keeps_cafs;
	uintptr_t eventlog_writer;
	uintptr_t hooks[8];
};

struct search {
	size_t reach;
	struct dl_phdr_info object;
	const uintptr_t *bss, *bss_end; /* as far as we reach */
	uintptr_t bss_start;
	const struct rts_config *config;
};

#define for_each_segment(name, object)                                                             \
	for (const ElfW(Phdr) * (name) = (object)->dlpi_phdr;                                      \
	     (name) < (object)->dlpi_phdr + (object)->dlpi_phnum; (name)++)                        \
		if ((name)->p_type == PT_LOAD)

static bool is_code(const struct dl_phdr_info *object, uintptr_t address)
{
	for_each_segment (segment, object) {
		if (segment->p_flags & PF_X &&
		    address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz)
			return true;
	}
	return false;
}

static bool is_address(uintptr_t word)
{
	return word > UINT16_MAX;
}

/* A program can replace any of the hooks, but hardly all. */
UNCHECKED static bool is_config(const struct dl_phdr_info *object, const struct rts_config *config)
{
	uintptr_t options = (uintptr_t)config->built_in_options;
	bool own_hook = false;

	if (!is_address(config->eventlog_writer) || config->rtsopts > RTSOPTS_ALL ||
	    (config->suggestions | config->has_haskell_main | config->keeps_cafs) > 1 ||
	    (options && !is_address(options)))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(config->hooks); i++) {
		if (i != OPTIONAL_HOOK && !is_address(config->hooks[i]))
			return false;
		own_hook |= is_code(object, config->hooks[i]);
	}
	return own_hook;
}

static int search_object(struct dl_phdr_info *object, size_t size UNUSED, void *context)
{
	const size_t word = sizeof(uintptr_t), config_words = sizeof(struct rts_config) / word;
	struct search *search = context;

	for_each_segment (segment, object) {
		uintptr_t end = object->dlpi_addr + segment->p_vaddr + segment->p_memsz;
		uintptr_t start =
			end - min_u64(segment->p_memsz - segment->p_filesz, search->reach);

		search->bss = (const uintptr_t *)((start + word - 1) & -word);
		search->bss_end = (const uintptr_t *)(end & -word);
		for (const uintptr_t *at = search->bss; at + config_words <= search->bss_end;
		     at++) {
			if (!is_config(object, (const void *)at))
				continue;
			if (!ghc_object_holds(object, false, GHC_RUNTIME_TEXT))
				return 0;
			search->config = (const void *)at;
			search->object = *object;
			search->bss_start = (end - segment->p_memsz + segment->p_filesz) & -word;
			return 1;
		}
	}
	return 0;
}

/* The runtime has read the clock once so far, a moment ago. */
UNCHECKED static const uint64_t *find_clock_zero(const struct search *search)
{
	const uint64_t now_ns = clock_now_ns(), *found = NULL;
	uint64_t least_age_ns = 10 * NS_PER_S;

	for (const uint64_t *at = (const void *)search->bss;
	     at + 1 <= (const uint64_t *)search->bss_end; at++) {
		if (now_ns - *at < least_age_ns) {
			least_age_ns = now_ns - *at;
			found = at;
		}
	}
	return found;
}

int ghc_runtime_open_memory(struct ghc_process *process)
{
	const int fd = open("/proc/thread-self/mem", O_RDONLY | O_CLOEXEC);
	const int err = fd < 0 ? -errno : -EBADF;

	if (fd > 0) {
		process->fd = fd;
		return 0;
	}
	if (!fd) /* the host has closed its stdin */
		close(fd);
	/* That file is closed after a change of user. A filter may kill for the other way. */
	if (prctl(PR_GET_SECCOMP, 0, 0, 0, 0))
		return err;
	process->pid = getpid();
	return 0;
}

/* A sandbox may have no /proc to read them from. glibc gives them to every constructor. */
static char **own_arguments;

__attribute__((constructor)) static void keep_arguments(int argc, char **argv)
{
	own_arguments = argc ? argv + 1 : NULL;
}

static void note_own_arguments(struct ghc_runtime *runtime)
{
	bool for_runtime = false;

	for (char **argument = own_arguments; argument && *argument; argument++)
		if (!ghc_options_note_argument(&runtime->options, *argument, &for_runtime))
			return;
}

/* `argv` may point to anything, or nowhere. */
static void note_vector(struct ghc_runtime *runtime, const struct ghc_process *self, uintptr_t argv)
{
	bool for_runtime = false;

	for (size_t i = 1; i < ARGUMENTS_MAX; i++) {
		uintptr_t argument = 0;
		char front[8] = "";

		ghc_memory_copy(self, argv + i * sizeof(argument), &argument, sizeof(argument));
		if (!argument || ghc_memory_copy(self, argument, front, sizeof(front) - 1) <= 0 ||
		    !ghc_options_note_argument(&runtime->options, front, &for_runtime))
			return;
	}
}

/* A host written in C can make up the arguments. The runtime keeps a copy near its settings. */
UNCHECKED static void note_given_arguments(struct ghc_runtime *runtime, const struct search *search)
{
	const uintptr_t *config = (const void *)search->config;
	const uintptr_t *end = config + min_u64(search->bss_end - config, NEIGHBOURHOOD);
	struct ghc_process self = {0};

	if (ghc_runtime_open_memory(&self))
		return;
	for (const uintptr_t *at = config - min_u64(config - search->bss, NEIGHBOURHOOD); at < end;
	     at++) {
		if (is_address(*at) && *at % sizeof(*at) == 0)
			note_vector(runtime, &self, *at);
	}
	if (self.fd)
		close(self.fd);
}

UNCHECKED bool ghc_runtime_find(size_t reach, const char *environment, struct ghc_runtime *runtime)
{
	struct search search = {.reach = reach};

	if (!dl_iterate_phdr(search_object, &search))
		return false;
	*runtime = (struct ghc_runtime){
		.rtsopts = search.config->rtsopts,
		.clock_zero = find_clock_zero(&search),
		.has_haskell_main = search.config->has_haskell_main,
		.bss_start = search.bss_start,
		.bss_end = (uintptr_t)search.bss_end,
		.can_log = ghc_object_holds(&search.object, false, GHC_EVENTLOG_TEXT),
	};
	ghc_options_note_text(&runtime->options, search.config->built_in_options);
	if (runtime->rtsopts != RTSOPTS_NONE && runtime->rtsopts != RTSOPTS_IGNORE_ALL)
		ghc_options_note_text(&runtime->options, environment);
	if (runtime->rtsopts >= RTSOPTS_SOME) {
		note_own_arguments(runtime);
		if (!search.config->has_haskell_main)
			note_given_arguments(runtime, &search);
	}
	return true;
}
