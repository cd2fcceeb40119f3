#pragma once

/*
 * Gives the process its rings and a collector, unless it has them. Returns 0 or a negative errno,
 * and leaves errno alone.
 */
int api_start(void);
