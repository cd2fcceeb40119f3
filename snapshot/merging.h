/* What the files behind snapshot_merge() share. */
#pragma once

#include "snapshot/draft_stacks.h"
#include "snapshot/figure.h"

struct merge_part {
	const struct snapshot *snapshot;
	uint64_t shift_ns; /* added to its times, it gives the result's */
};

struct merging {
	struct draft draft;
	struct merge_part *parts;
	size_t part_count;
	double *process_ns; /* for each bucket, the time that the processes spent in it, added up */
};

/* Scales a count over a part's recent_ns to the time that it shares with the result's. */
uint64_t merging_recent(const struct merging *merging, const struct merge_part *part,
			uint64_t figure);

/* Sets each part's shift, and the result's clock, edges and buckets. */
void merging_lay_out(struct merging *merging);

enum strip_unit {
	STRIP_AMOUNT,        /* bytes or events */
	STRIP_SHARE,         /* of the bucket */
	STRIP_PROCESS_SHARE, /* of the time of all the processes that were there */
};

void merging_add_strip(struct merging *merging, struct strip_ref to, const struct merge_part *part,
		       struct strip_ref from, enum strip_unit unit);

/* The same for a counter's levels, and for counts, which stay whole. */
void merging_add_levels(struct merging *merging, struct strip_ref to, const struct merge_part *part,
			struct strip_ref from);
void merging_add_counts(struct merging *merging, struct strip_ref to, const struct merge_part *part,
			struct strip_ref from);

struct text_ref merging_copy_text(struct merging *merging, const struct merge_part *part,
				  struct text_ref text);

void merging_add_bins(struct merging *merging, struct histogram *to, const struct merge_part *part,
		      struct bins_ref from);

/* Fills the tables of rows. */
void merging_add_rows(struct merging *merging);
void merging_add_stalls(struct merging *merging);
void merging_add_trends(struct merging *merging);

struct part_row {
	const struct merge_part *part;
	const void *row;
};

/* The rows that become one. */
struct row_group {
	const struct part_row *rows;
	size_t count;
	uint64_t weight;
};

int merging_compare_texts(const struct part_row *a, struct text_ref a_text,
			  const struct part_row *b, struct text_ref b_text);

/* The slowest of a group of spans' instances. */
struct row_range merging_add_instances(struct merging *merging, const struct row_group *spans);

int merging_compare_thread_groups(const struct part_row *a, const struct part_row *b);
uint64_t merging_weigh_thread_group(const void *row);
void merging_add_thread_group(struct merging *merging, const struct row_group *group, size_t place);
void merging_add_peak_group(struct merging *merging, const struct row_group *group, size_t place);
int merging_compare_thread_stacks(const struct part_row *a, const struct part_row *b);
void merging_add_thread_stack(struct merging *merging, const struct row_group *group, size_t place);
void merging_add_held(struct merging *merging, const struct row_group *group, size_t place);

int merging_compare_waits(const struct part_row *a, const struct part_row *b);
uint64_t merging_weigh_wait(const void *row);
void merging_add_wait(struct merging *merging, const struct row_group *group, size_t place);
