/* Reads the last build of a .ninja_log. */
#pragma once

#include "base/buffer.h"

/* One command, whatever number of outputs it has. */
struct ninja_step {
	uint64_t start_ms, end_ms, command;
	size_t output; /* the first one: its offset in `names` */
	uint32_t output_count;
	uint32_t lane; /* the steps of a lane do not overlap */
};

struct ninja_build {
	unsigned version;
	struct buffer steps; /* by their starts */
	struct buffer names; /* each ends in NUL */
	uint64_t earlier_lines, bad_bytes;
	bool is_cut;
};

/* Returns 0, -EPROTONOSUPPORT for a version that we do not know, or another negative errno. */
int ninja_log_read(int fd, struct ninja_build *build);
void ninja_build_finish(struct ninja_build *build);
