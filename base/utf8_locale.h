/* libc's knowledge of UTF-8, whatever locale the process has chosen. */
#pragma once

#include <locale.h>

/*
 * Loading takes locks in libc that fork() does not reset, so a fork waits for it. A thread that may
 * load it in another's process calls this as it starts: a fork under way would miss the new wait.
 */
void utf8_locale_watch_forks(void);

/* Loaded on first use. */
locale_t utf8_locale(void);
