/* The functions that stack samples found, in words, in a table and in JSON. */
#pragma once

#include "report/json/writer.h"
#include "report/text/describe.h"

/* Whether its samples are enough to tell of, and cover a part of its length that counts. */
bool ran_for_long(const struct instance_row *row);

/* "80% of that in Report.render, mostly in Data.List.nub", of its CPU time. May be empty. */
struct phrase describe_hot_code(const struct snapshot *snapshot, const struct instance_row *row);

/* "Data.List.nub 62%, Report.render 20%": the first few by self time. May be empty. */
struct phrase describe_functions(const struct snapshot *snapshot, struct function_shares shares,
				 size_t most);

/* `item` is a struct share_row. */
void functions_put_share(struct json *json, const void *item);

/* The keys `stack_samples`, `sampled_ns` and `functions`. */
void functions_put_json(struct json *json, struct function_shares shares);

/* How many have self time. It is 0 while the samples are too few to tell. */
size_t functions_count_busy(const struct snapshot *snapshot, struct function_shares shares);

/* `screen_width` is as in struct table. */
int functions_write_busiest(FILE *out, const struct snapshot *snapshot,
			    struct function_shares shares, size_t most, size_t screen_width);
int functions_write_text(FILE *out, const struct snapshot *snapshot);
