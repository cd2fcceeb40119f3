/* Turns the notes of runtime/stacks/notes.h into events. */
#pragma once

#include "collector/samples/frames.h"
#include "collector/samples/unwinder.h"

/* One process's. */
struct stack_samples {
	struct code_library *library;
	struct frame_table *frames; /* NULL until the first sample */
	struct unwinder unwinder;
	struct map unfinished; /* by thread: samples whose stacks are still coming */
	enum {
		UNWINDING_UNTRIED,
		UNWINDING_ON,
		UNWINDING_OFF
	} unwinding;
};

/* `pid` is 0 if the process cannot be looked up. */
void stack_samples_init(struct stack_samples *samples, struct code_library *library,
			struct unwind_tables *tables, pid_t pid);
void stack_samples_finish(struct stack_samples *samples);

/* An entry of type ENTRY_TYPE_SAMPLE or ENTRY_TYPE_STACK_BYTES, which may hold anything. */
struct sample_entry {
	uint16_t type;
	uint32_t tid;
	uint64_t time_ns;
	struct strview bytes;
};

/* These three return 0 or a negative errno. */
int stack_samples_take(struct stack_samples *samples, struct stream *stream,
		       struct sample_entry entry);

/* The event's frames come from `stack`, and not from `sample`. */
int stack_samples_add(struct stack_samples *samples, struct stream *stream, uint64_t time_ns,
		      struct stack_sample_fields sample, const struct unwound_stack *stack);

int stack_samples_define(struct stack_samples *samples, struct stream *stream, uint64_t time_ns,
			 bool waits);

/* The thread has dropped some entries. */
void stack_samples_on_drop(struct stack_samples *samples, uint32_t tid);
void stack_samples_on_exec(struct stack_samples *samples);
