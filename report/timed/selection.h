/* A script applied to an activity: which rows each step takes, and what they add up to. */
#pragma once

#include "base/sorter.h"
#include "report/timed/script.h"

/* How many leading bytes are printable ASCII. Most names are nothing else. */
static inline size_t plain_size(const char *name)
{
	size_t size = 0;

	while (name[size] >= ' ' && name[size] <= '~')
		size++;
	return size;
}

/* Some rows, added up. */
struct row_sum {
	uint64_t count, total_ns;
	uint64_t born_ns, finished_ns; /* from the first birth to the last finish, of threads */
	uint32_t kinds;                /* a bit for each enum series */
	struct bucket_times cells;     /* if `ns` is not NULL */
};

void row_sum_add(struct row_sum *sum, const struct activity *activity, const struct row *row);

struct choice {
	const struct step *step;
	uint32_t kinds;     /* a bit for each enum series that the step may take rows from */
	struct row_sum sum; /* with no cells for STEP_ALL */
	char *name;         /* of the heading or the one row */

	/* For STEP_ALL. */
	uint64_t group_count; /* of rows, if those that share a label count as one */
	uint64_t largest_ns;
	size_t name_width; /* the greatest */
	uint64_t from, to; /* where the rows lie in the activity */
	struct sort_key last_key;
	uint32_t last_series;
	bool needs_sorting;
};

struct selection {
	const struct script *script;
	struct activity *activity;
	struct choice *choices; /* one for each step */
	size_t count;
	struct buffer name;
};

/* Each int here is 0 or a negative errno. Finish the selection even after a failure. */
int selection_init(struct selection *selection, const struct script *script,
		   struct activity *activity, bool with_cells);
void selection_finish(struct selection *selection);

/* `key` is the row's place in the step's order; rows with the same key keep theirs. */
typedef void row_visitor(void *context, const struct row *row, struct sort_key key);

/* Visits the rows of a STEP_ALL: in the step's order, or in the activity's. */
int selection_visit(struct selection *selection, const struct choice *choice, bool in_order,
		    row_visitor *visit, void *context);
