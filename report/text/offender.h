/* What is said of the offender for which a trigger took a snapshot. */
#pragma once

#include "report/text/describe.h"

/* NULL unless it is a span. */
const struct instance_row *offender_instance(const struct snapshot *snapshot);

/* "request 17 took 312ms (limit 250ms)". */
struct phrase describe_offence(const struct snapshot *snapshot);

/* Gives that sentence with its time and place, then one for each detail. False after the last. */
bool describe_offender(const struct snapshot *snapshot, size_t *cursor, struct phrase *out);
