/* Joins the stacks of waiting Haskell threads, read from a process's memory, with their groups. */
#pragma once

#include "analyzer/analyzer.h"

struct dumped_thread {
	uint32_t id;
	uint32_t stack;   /* an index in `stacks` */
	uint64_t read_ns; /* the analyzer's time just before it was read */
};

struct thread_dump {
	struct map threads;     /* of struct dumped_thread, by id */
	struct names stacks;    /* each text is the ids of functions, the innermost first */
	struct analyzer *namer; /* has been fed the events that define those ids, and no others */
	const char *shortfall;  /* why some threads were not read; or NULL */
	uint64_t end_ns;        /* of the last read */
};

/* Whether the dump has the thread's stack, and the thread has not run since. */
bool analyzer_dump_has(const struct analyzer *analyzer, const struct thread_dump *dump,
		       uint32_t thread);

/* Whether that is so of every waiting thread that the analyzer follows. */
bool analyzer_dump_is_whole(const struct analyzer *analyzer, const struct thread_dump *dump);

/* Whether the namer has a definition for each frame. */
bool analyzer_dump_is_named(const struct thread_dump *dump);

/* SCOPE_TOTALS, with SNAPSHOT_THREAD_STACKS. */
int analyzer_snapshot_dump(struct analyzer *analyzer, const struct thread_dump *dump,
			   struct snapshot **out);
