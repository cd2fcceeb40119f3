/* Where the threads of each group wait, as text and as JSON. */
#pragma once

#include "report/json/writer.h"

/* Both write nothing if the snapshot has no stacks. The second adds members to a group's object. */
void thread_stacks_write_text(FILE *out, const struct snapshot *snapshot);
void thread_stacks_put_json(struct json *json, const struct thread_group_row *group);
