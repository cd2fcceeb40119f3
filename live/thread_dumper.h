/* Takes a thread dump for a client, in short steps between the session's polls. */
#pragma once

#include "analyzer/analyzer.h"
#include "collector/collector.h"

struct thread_dumper;

/* Returns 0 or -ENOMEM. */
int thread_dumper_create(struct collector *collector, struct analyzer *analyzer, pid_t pid,
			 struct thread_dumper **out);
void thread_dumper_destroy(struct thread_dumper *dumper);

/*
 * Call it once the analyzer has reached the end of the last step. Returns -EAGAIN if it needs
 * another, and 0 if the snapshot can be taken now. It ends within some seconds.
 */
int thread_dumper_step(struct thread_dumper *dumper);

int thread_dumper_snapshot(struct thread_dumper *dumper, struct snapshot **out);
