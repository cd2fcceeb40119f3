/* Measures what a probe costs on this machine, by probing two functions of our own. */
#pragma once

#include "collector/probes/kernel.h"

/* The time that one hit takes from its thread. Both are 0 if it could not be measured. */
struct probe_cost {
	uint64_t emulated_ns; /* the kernel emulates the instruction that the probe replaces */
	uint64_t stepped_ns;  /* it single-steps the instruction, which takes a second trap */
};

/* Call before any other probe is set. The probes that it sets are appended to `links`. */
struct probe_cost probe_cost_measure(struct kernel *kernel, struct buffer *links);
