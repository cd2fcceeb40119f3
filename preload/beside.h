/*
 * The host's side of a collector that runs beside it. The host gets the rings as shared memory, and
 * no thread. Once it has them it makes no system call for us, unless that is known to be safe.
 */
#pragma once

#include <stdbool.h>

/* Joins its family's collector, or starts one. Returns 0, or a negative errno once it has said why.
 */
int beside_start(void);

bool beside_has_started(void);

/* Once it has: whether the collector seems to be stopped, or dead. */
bool beside_is_silent(void);
