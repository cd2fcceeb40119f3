/* Where x86-64 code keeps an argument: by the calling convention, or by a USDT probe's note. */
#pragma once

#include "collector/probes/abi.h"
#include "collector/probes/image.h"

/* Each fills a zeroed operand. At a function's first instruction, its integers and pointers: */
void operand_of_argument(unsigned number, struct probe_operand *out);

/* At an instruction that returns. */
void operand_of_result(struct probe_operand *out);

/* Returns NULL, or what is wrong with the argument, such as "does not exist". */
const char *operand_of_probe(const struct image *image, const struct image_probe *probe,
			     unsigned number, struct probe_operand *out);
