/* Turns the notes of runtime/stacks/notes.h into events. */
#pragma once

#include "collector/samples/frames.h"

/* One process's. Zeroed, with the first two set, means empty. */
struct stack_samples {
	struct code_library *library;
	pid_t pid;
	struct frame_table *frames; /* NULL until the first sample */
};

/* An entry of type ENTRY_TYPE_SAMPLE or ENTRY_TYPE_STACK_BYTES, which may hold anything. */
struct sample_entry {
	uint16_t type;
	uint32_t tid;
	uint64_t time_ns;
	struct strview bytes;
};

/* Both return 0 or a negative errno. */
int stack_samples_take(struct stack_samples *samples, struct stream *stream,
		       struct sample_entry entry);
int stack_samples_define(struct stack_samples *samples, struct stream *stream, uint64_t time_ns,
			 bool waits);

/* The thread has dropped some entries. */
void stack_samples_on_drop(struct stack_samples *samples, uint32_t tid);
void stack_samples_on_exec(struct stack_samples *samples);

void stack_samples_finish(struct stack_samples *samples);
