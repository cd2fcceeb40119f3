/* What a Haskell program's debugging data says about some of its code. */
#pragma once

#include <stdint.h>

struct source_place {
	char function[256]; /* as in the source. Any of the three may be empty */
	char module[256];
	char file[384];
	uint32_t line;
	uint64_t start, end; /* the addresses of that code */
};
