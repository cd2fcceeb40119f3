#include "report/json/writer.h"

#include <inttypes.h>

#include "base/digits.h"
#include "base/text.h"
#include "report/text/describe.h"

void json_key(struct json *json, const char *key)
{
	fputs_unlocked(json->separator, json->out);
	json->separator = ", ";
	if (!key)
		return;
	putc_unlocked('"', json->out);
	fputs_unlocked(key, json->out);
	fputs_unlocked("\": ", json->out);
}

void json_literal(struct json *json, const char *key, const char *literal)
{
	json_key(json, key);
	fputs_unlocked(literal, json->out);
}

void json_figure(struct json *json, const char *key, uint64_t value)
{
	char digits[DIGITS_MAX + 1] = "";
	const char *first = digits_before(digits + DIGITS_MAX, value);

	json_literal(json, key, value == FIGURE_NONE ? "null" : first);
}

void json_figure_if(struct json *json, bool known, const char *key, uint64_t value)
{
	json_figure(json, key, known ? value : FIGURE_NONE);
}

void json_figures(struct json *json, const struct figure_set *set, const void *row)
{
	for_each_figure_in (figure, set, FOR_JSON)
		json_figure_if(json, figure_is_known(set, figure, json->snapshot->flags),
			       figure_key(figure), figure_get(figure, row));
}

void json_signed(struct json *json, const char *key, int64_t value)
{
	json_key(json, key);
	fprintf(json->out, "%" PRId64, value);
}

void json_bool(struct json *json, const char *key, bool value)
{
	json_literal(json, key, value ? "true" : "false");
}

void json_string(struct json *json, const char *key, const char *text)
{
	json_literal(json, key, "\"");
	text_write(json->out, json->row_limit ? phrase("%s", text).text : text, TEXT_JSON);
	putc_unlocked('"', json->out);
}

void json_string_if(struct json *json, bool known, const char *key, const char *text)
{
	if (known)
		json_string(json, key, text);
	else
		json_literal(json, key, "null");
}

void json_text(struct json *json, const char *key, struct text_ref text)
{
	json_string(json, key, snapshot_text(json->snapshot, text));
}

void json_begin(struct json *json, const char *key, const char *bracket)
{
	json_literal(json, key, bracket);
	json->separator = "";
}

void json_end(struct json *json, char bracket)
{
	putc_unlocked(bracket, json->out);
	json->separator = ",\n ";
}

void json_end_in_line(struct json *json, char bracket)
{
	json_end(json, bracket);
	json->separator = ", ";
}

void json_range(struct json *json, const char *key, enum snapshot_table table,
		struct row_range range, void (*put_item)(struct json *json, const void *item))
{
	size_t count;
	const char *rows = snapshot_range(json->snapshot, table, range, &count);

	json_begin(json, key, "[");
	for (size_t i = 0; i < count; i++)
		put_item(json, rows + i * snapshot_row_size(table));
	json_end_in_line(json, ']');
}

void json_objects(struct json *json, const char *key, const void *rows, size_t row_size,
		  size_t count, void (*put_row)(struct json *json, const void *item))
{
	json_begin(json, key, "[");
	for (size_t i = 0; i < (json->row_limit ? min_u64(count, json->row_limit) : count); i++) {
		json->separator = i ? ",\n  " : "\n  ";
		json_begin(json, NULL, "{");
		put_row(json, (const char *)rows + i * row_size);
		json_end(json, '}');
	}
	json_end(json, ']');
}

void json_rows(struct json *json, const char *key, enum snapshot_table table,
	       void (*put_row)(struct json *json, const void *item))
{
	json_objects(json, key, snapshot_rows(json->snapshot, table), snapshot_row_size(table),
		     snapshot_count(json->snapshot, table), put_row);
}
