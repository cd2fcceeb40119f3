/* Memory for the threads' stacks of open calls: a few sizes, each from a lock-free pool. */
#pragma once

#include <stdint.h>

#define CALL_STACK_SIZES 3

struct call_frame {
	uintptr_t function;
	uintptr_t slot; /* where its return address lies; if misjudged, lower in the same frame */
	uintptr_t call_site; /* that address. An inlined function has its host's */
	uint32_t pc;         /* of its entry hook */
	uint32_t site;       /* 0 if it is filtered out */
};

/* Once, before the others. Returns 0 or a negative errno. */
int call_stacks_init(void);

uint32_t call_stack_frames(unsigned int size);

/* NULL if all of that size are taken. */
struct call_frame *call_stack_take(unsigned int size);
void call_stack_give(unsigned int size, const struct call_frame *stack);
