/* Gives the addresses in one process's samples the ids of functions, and defines those ids. */
#pragma once

#include <sys/types.h>

#include "collector/stream.h"

struct frame_table;

/* What the tables of a family share: the symbols of each file. Zeroed means empty. */
struct code_library {
	bool may_load_libraries;      /* we are not inside the host */
	struct naming_thread *naming; /* NULL until it is needed */
};

/* After the last of its tables is destroyed. */
void code_library_finish(struct code_library *library);

/*
 * `pid` is 0 if the process cannot be looked up, and `early_fd` is as in struct code_maps. NULL
 * when memory runs out.
 */
struct frame_table *frame_table_create(struct code_library *library, pid_t pid, int early_fd);
void frame_table_destroy(struct frame_table *table);

/*
 * Never waits for a file. Addresses in one function get one id, once that has been defined. Past
 * the limit on ids, or for an address in no file, the id stands for many.
 */
uint32_t frame_table_id(struct frame_table *table, uint64_t address, bool is_return);

/* The process has called exec(), so its addresses mean something else from now on. */
void frame_table_forget_addresses(struct frame_table *table);

/*
 * Adds an EVENT_FUNCTION for each new id whose name is ready, and any EVENT_CODE_OBJECT and notice
 * that go with it. With `waits`, it does so for them all. Returns 0 or a negative errno.
 */
int frame_table_define(struct frame_table *table, struct stream *stream, uint64_t time_ns,
		       bool waits);
