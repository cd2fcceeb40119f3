/*
 * libevtap.so is also the collector's program, so that it alone is enough in a container. The
 * loader runs it from this entry point, with libc ready and none of the library's constructors
 * called.
 */
#include <malloc.h>
#include <stdarg.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "live/family/family.h"
#include "live/family/memory.h"
#include "preload/log.h"
#include "preload/requests.h"

#define MAP_FROM_BYTES (64 * 1024)

PRINTF_LIKE(1, 2) static void say(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	log_say(format, arguments);
	va_end(arguments);
}

#ifdef __x86_64__ /* No call leads here, so the stack is not as a function expects it. */
__attribute__((force_align_arg_pointer))
#endif
__attribute__((noreturn, used, no_sanitize("thread"))) void
collector_main(void);

void collector_main(void)
{
#ifdef __SANITIZE_THREAD__
	__builtin___tsan_init(); /* a constructor would do this */
#endif
	prctl(PR_SET_NAME, FAMILY_COLLECTOR_NAME);
	/* A session's large tables stay mostly zero, and take no memory as long as they are mapped.
	 */
	mallopt(M_MMAP_THRESHOLD, MAP_FROM_BYTES);
	mallopt(M_TOP_PAD,
		0); /* or calloc() would take them from this spare room, and clear them */
	mallopt(M_ARENA_MAX, 1);
	requests_forbid();
	log_init();

	int err = chdir("/") ? -1 : family_run(say);

	if (err)
		say("the collector cannot start: %s", strerror(-err));
	_exit(err != 0);
}
