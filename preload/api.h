#pragma once

#include <stdbool.h>

/*
 * Gives the process its rings and a collector, unless it has them. Returns 0 or a negative errno,
 * and leaves errno alone.
 */
int api_start(void);

bool api_has_started(void);
