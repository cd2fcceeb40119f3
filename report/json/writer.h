/* Writes JSON that is also safe inside a <script> element. */
#pragma once

#include <stdio.h>

#include "snapshot/figure.h"

/* Start with an empty `separator`, and keep the stream locked. */
struct json {
	FILE *out;
	const struct snapshot *snapshot; /* for json_text(), json_figures() and rows */
	const char *separator;           /* goes before the next member */
	size_t row_limit; /* not 0: tables are cut to this, and strings to a phrase */
};

/* `key` is NULL for an element of an array. */
void json_key(struct json *json, const char *key);
void json_literal(struct json *json, const char *key, const char *literal);
void json_figure(struct json *json, const char *key, uint64_t value);
void json_figure_if(struct json *json, bool known, const char *key, uint64_t value);
/* Every figure of the set. Those that the snapshot cannot tell are null. */
void json_figures(struct json *json, const struct figure_set *set, const void *row);
void json_signed(struct json *json, const char *key, int64_t value);
void json_bool(struct json *json, const char *key, bool value);
void json_string(struct json *json, const char *key, const char *text);
void json_string_if(struct json *json, bool known, const char *key, const char *text);
void json_text(struct json *json, const char *key, struct text_ref text);
void json_begin(struct json *json, const char *key, const char *bracket);
/* What follows starts a line, unless the caller says otherwise. */
void json_end(struct json *json, char bracket);
void json_end_in_line(struct json *json, char bracket);
void json_range(struct json *json, const char *key, enum snapshot_table table,
		struct row_range range, void (*put_item)(struct json *json, const void *item));
/* An array with an object to a line, whose members `put_row` writes. */
void json_objects(struct json *json, const char *key, const void *rows, size_t row_size,
		  size_t count, void (*put_row)(struct json *json, const void *item));
void json_rows(struct json *json, const char *key, enum snapshot_table table,
	       void (*put_row)(struct json *json, const void *item));
