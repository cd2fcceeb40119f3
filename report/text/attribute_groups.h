/* Spans added up by the value of one attribute, as text and as JSON. */
#pragma once

#include <stdio.h>

#include "analyzer/analyzer.h"
#include "report/text/describe.h"

struct attribute_groups;

/* `name` must outlive it. NULL when memory runs out. */
struct attribute_groups *attribute_groups_create(const char *name);
void attribute_groups_destroy(struct attribute_groups *groups);

/* Adds the spans that stop in `*analyzer` from `from_ns` on. It serves one analyzer at a time. */
struct observer attribute_groups_observe(struct attribute_groups *groups,
					 struct analyzer *const *analyzer, uint64_t from_ns);

/* Whether any span had the attribute. If none did, the second lists those that were seen. */
bool attribute_groups_has_values(const struct attribute_groups *groups);
struct phrase attribute_groups_list_others(const struct attribute_groups *groups);

/* Each returns 0 or -ENOMEM. */
int attribute_groups_text(FILE *out, struct attribute_groups *groups, size_t most_rows);
int attribute_groups_json(FILE *out, struct attribute_groups *groups, bool is_complete);
