/* Tells a process's resident memory and CPU time about once a second. */
#pragma once

#include <sys/types.h>

#include "collector/collector.h"

/* `pid` is 0 for this process. Where /proc does not tell, there are no events. */
int resident_source_add(struct collector *collector, pid_t pid);
