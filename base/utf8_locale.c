#include "base/utf8_locale.h"

#include <pthread.h>
#include <wchar.h>

static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
static locale_t loaded;

static void lock(void)
{
	pthread_mutex_lock(&loading);
}

static void unlock(void)
{
	pthread_mutex_unlock(&loading);
}

/* After an allocator's handlers, so that fork() waits for us before it locks the heap. */
static void register_fork_handlers(void)
{
	pthread_atfork(lock, unlock, unlock);
}

void utf8_locale_watch_forks(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, register_fork_handlers);
}

static void load(void)
{
	lock();
	loaded = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);

	/* The first conversion loads the converter, under the same locks. */
	locale_t previous = uselocale(loaded);

	(void)mbrtowc(NULL, "", 1, &(mbstate_t){0});
	uselocale(previous);
	unlock();
}

locale_t utf8_locale(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load);
	return loaded;
}
