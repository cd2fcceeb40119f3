/* The thread that reads files of code, so that the collector never waits for one. */
#pragma once

#include "base/mailbox.h"
#include "collector/samples/code_maps.h"
#include "collector/symbols/code_names.h"

struct name_query {
	uint32_t id;
	bool is_other;              /* it stands for all of the object that gets no id */
	struct code_object *object; /* NULL if the address is in none */
	uint64_t position;          /* of an offset in its file */
};

struct name_answer {
	struct name_query query;
	uint64_t address;
	struct build_id build_id;
	struct code_name found; /* its positions are of offsets too */
};

struct naming_message {
	struct cds_lfs_node link;
	struct naming_job *job; /* NULL tells the thread to end */
};

/* One process's. The thread owns the part from `answers` on, from naming_send() to `is_done`. */
struct naming_job {
	struct code_maps maps;
	struct naming_message ask, discard;
	atomic_bool is_done;
	struct bell done;

	struct buffer answers; /* each with its query filled in */
	char notice[512];      /* the first reason why the program lacks names */
};

struct naming_thread;

/* NULL if the thread cannot be started. */
struct naming_thread *naming_create(bool may_load_libraries);
void naming_destroy(struct naming_thread *naming);

void naming_send(struct naming_thread *naming, struct naming_job *job);

/* Frees the job once the thread has done with it. `naming` is NULL if there is no thread. */
void naming_discard(struct naming_thread *naming, struct naming_job *job);
