/* Files in /proc. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/macros.h"

/* Lasts to the end of the statement, like struct units. */
struct proc_path {
	char text[80];
};

/* Of a file in the process's folder: proc_path(pid, "fd/%d", number).text. */
PRINTF_LIKE(2, 3) struct proc_path proc_path(pid_t pid, const char *format, ...);

/* Where /proc is. After proc_enter_folder() that is the current folder, which outlasts a chroot().
 */
const char *proc_folder(void);
int proc_enter_folder(void);

/*
 * Whether /proc is that of our own pid namespace. If it is of an outer one, as after `unshare
 * --pid`, proc_path() translates the pids that it gets from now on.
 */
bool proc_check_namespace(void);

/* Reads as much as fits, adds a NUL and returns the length: 0 if it cannot be read. */
size_t proc_read(const char *path, char *text, size_t size);

/* The same, within an open folder. Safe in a signal handler. */
size_t proc_read_at(int folder, const char *path, char *text, size_t size);

/* Whether a file of any length has this short text. Safe in a signal handler. */
bool proc_file_has(int folder, const char *path, const char *text);

struct mapping {
	uintptr_t start, end; /* 0 past the last one */
	char mode[5];         /* such as "r-xp" */
	const char *path;     /* NULL if it is of no file */
	uint64_t offset, inode;
	bool is_vdso;
	bool is_deleted; /* " (deleted)" ends its path */
};

/* Takes a line off the text of a `maps` file, which it cuts up. `*rest` may be NULL. */
struct mapping proc_next_mapping(char **rest);

/* The process chooses these strings, so escape them. */
struct process {
	pid_t pid, parent;
	bool stopped, is_exiting, is_zombie;
	bool has_called_exec;     /* since it was forked */
	int exit_status;          /* of a zombie */
	uint64_t born_ns, age_ns; /* pid and born_ns together are unique */
	char user[33];
	char name[256];    /* the last part of argv[0] */
	char comm[16];     /* the kernel's name for it */
	char command[512]; /* its arguments, with spaces between */
};

/* Given `pid`, fills in all but `user`, `name` and `command`. Returns 0, or -ESRCH if it has ended.
 */
int process_read_stat(struct process *process);
