/*
 * A host that does what its arguments say, one step each, such as `work` or `limit:nofile:3`.
 * It prints with write() alone, so that it can report from inside any sandbox.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/macros.h"

/* A step returns -1 with errno set if it fails, which ends the host. Unused words are "". */
struct named_step {
	const char *name;
	long (*run)(const char *first, const char *second);
};

#define STEP(name) static long name(UNUSED const char *first, UNUSED const char *second)

/* Each list ends with a null name. */
extern const struct named_step interrupt_steps[], process_steps[], sandbox_steps[], seccomp_steps[],
	socket_steps[];

struct named_value {
	const char *name;
	long value;
};

/* The list ends with a null name. An unknown name ends the host. */
long look_up(const struct named_value *list, const char *name);
long number(const char *text);
bool is(const char *word, const char *other);

PRINTF_LIKE(1, 2) long say(const char *format, ...);

/* Emits 100 spans named "work", and prints "worked". */
long work(void);

/* The arguments that have not been run yet. */
extern char **steps_left;

/* A system call that does not pass through libc's functions. */
long raw_syscall(long call, long first, long second, long third);
