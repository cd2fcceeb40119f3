/* The groups of threads that are alive, in words, as a table and as JSON. */
#pragma once

#include "base/units.h"
#include "report/json/writer.h"
#include "report/text/describe.h"

/* "running", "foreign"; NULL if the state is not known. */
const char *describe_thread_state(enum thread_state state);

/* "blocked on STM"; empty if the state is not known. */
struct units describe_group_state(const struct thread_group_row *group);

/* Writes the `most` largest groups. Returns 0 or -ENOMEM. */
int thread_groups_write_text(FILE *out, const struct snapshot *snapshot, size_t most);
void thread_groups_put_json(struct json *json);

/* The members of one group's object. */
void thread_group_put_json(struct json *json, const void *group);
