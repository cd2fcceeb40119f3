/* libc's knowledge of UTF-8, whatever locale the process has chosen. */
#pragma once

#include <locale.h>

/*
 * Loading a locale takes locks in libc that fork() does not reset, so fork() must wait until it is
 * done. In a traced process, a thread that may load it calls this when it starts. Any later, and a
 * fork() that has already begun would not wait.
 */
void utf8_locale_watch_forks(void);

/* Loaded on first use. */
locale_t utf8_locale(void);
