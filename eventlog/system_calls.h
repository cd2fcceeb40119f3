/* What a native thread was blocked in. A trace gives it as a stop status, on any architecture. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* These follow GHC's, in enum stop_status. The system calls that have a name come after them. */
enum native_stop_status {
	STOP_OTHER_CALL = 64,
	STOP_PAGE_FAULT,
	STOP_SUSPENDED, /* by a signal or a debugger */
	STOP_FIRST_CALL,
};

/* `number` is this architecture's. The kernel gives -1 outside a system call. */
uint8_t system_call_status(long number);

/* NULL for a status that is none of these. */
const char *system_call_name(unsigned status);

/* Whether an idle loop may wait there: for a timer, a signal or a descriptor. */
bool system_call_may_idle(unsigned status);
