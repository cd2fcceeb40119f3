#include "collector/probes/values.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "collector/probes/operands.h"

#define ARGUMENTS_MAX 12
#define SQL_BYTES_MAX 4000
#define STRING_BYTES_MAX 1000

_Static_assert(PROBE_VALUES_MAX == 1 + PROBE_ATTRIBUTES_MAX, "a name and the attributes");
_Static_assert(SQL_BYTES_MAX < PROBE_TEXT_SIZE, "the kernel needs room for a NUL");

const char *const value_type_names[VALUE_TYPES] = {"",    "int", "uint", "long", "ulong",
						   "hex", "sql", "path", "text"};

static bool take_word(const char **at, const char *word)
{
	const bool is_there = !strncmp(*at, word, strlen(word));

	*at += is_there ? strlen(word) : 0;
	return is_there;
}

/* Decimal, or hexadecimal after 0x. */
static bool take_number(const char **at, unsigned long limit, int32_t *out)
{
	char *end;

	if (!isdigit((unsigned char)**at))
		return false;

	const unsigned long number = strtoul(*at, &end, strncmp(*at, "0x", 2) ? 10 : 16);

	*at = end;
	*out = (int32_t)number;
	return number < limit;
}

/* These return what is wrong, or NULL. */
static const char *take_origin(const char **at, struct value_origin *origin)
{
	if (take_word(at, "retval"))
		origin->argument = VALUE_RETURNED;
	else if (!take_word(at, "arg") || !take_number(at, ARGUMENTS_MAX, &origin->argument))
		return "expected an argument, from arg0 to arg11";
	while (take_word(at, ".")) {
		if (origin->field_count == VALUE_FIELDS_MAX)
			return "a value can follow at most three pointers";
		if (!take_number(at, INT32_MAX, &origin->fields[origin->field_count++]))
			return "expected a field's offset in bytes after the dot, as in arg0.16";
	}
	return NULL;
}

static const char *take_value(const char **at, struct value *value)
{
	const char *wrong = take_origin(at, &value->origin);

	if (wrong || !take_word(at, ":"))
		return wrong;
	for (value->type = VALUE_INT; !take_word(at, value_type_names[value->type]);) {
		if (++value->type == VALUE_TYPES)
			return "the type must be int, uint, long, ulong, hex, sql, path or text";
	}
	value->has_length = take_word(at, ":");
	if (value->has_length && !value_is_string(value))
		return "only sql, path and text have a length";
	return value->has_length ? take_origin(at, &value->length) : NULL;
}

static const char *take_key(const char **at, struct value *value)
{
	size_t size = 0;

	while (isalnum((unsigned char)(*at)[size]) || strchr("_.-", (*at)[size] ?: ' '))
		size++;
	if (!size || size >= sizeof(value->key) || (*at)[size] != '=')
		return "expected KEY=VALUE, as in size=arg2, with a word of up to 31 letters as "
		       "KEY";
	memcpy(value->key, *at, size);
	*at += size + 1;
	return NULL;
}

static int refuse(const struct value *value, const char *wrong, struct error *error)
{
	return error_set(error, -EBADMSG, "--%s '%s': %s", value->option, value->text, wrong);
}

static int check_end(const struct value *value, const char *wrong, const char *rest,
		     struct error *error)
{
	if (!wrong && *rest)
		return error_set(error, -EBADMSG, "--%s '%s': unexpected '%s'", value->option,
				 value->text, rest);
	return wrong ? refuse(value, wrong, error) : 0;
}

static int parse_keys(const struct probe_spec *spec, struct site_values *out, struct error *error)
{
	const char *at = spec->pair_by;

	out->is_paired = true;
	out->start_key = out->end_key = (struct value){"pair-by", at};

	const char *wrong = take_value(&at, &out->start_key);

	if (!wrong && take_word(&at, ","))
		wrong = take_value(&at, &out->end_key);
	else
		out->end_key = out->start_key;
	if (wrong || *at)
		return check_end(&out->start_key, wrong, at, error);
	if (!spec->is_usdt && !spec->until)
		wrong = "with --uprobe, this needs --until and the function that ends the span";
	else if (value_is_string(&out->start_key) || value_is_string(&out->end_key))
		wrong = "spans are paired by a number or a pointer, not by a string";
	else if (spec->is_usdt && values_start_at_return(out))
		wrong = "a USDT probe has no retval";
	else if (out->end_key.origin.argument == VALUE_RETURNED)
		wrong = "the end needs an argument, as in retval,arg0";
	return wrong ? refuse(&out->start_key, wrong, error) : 0;
}

static int parse_shown(const char *text, bool has_key, struct site_values *out, struct error *error)
{
	struct value *value = &out->shown[out->count++];
	const bool at_return = values_start_at_return(out);

	*value = (struct value){has_key ? "attribute" : "name-by", text};

	const char *wrong = has_key ? take_key(&text, value) : NULL;

	wrong = wrong ? wrong : take_value(&text, value);
	if (!wrong &&
	    ((value->origin.argument == VALUE_RETURNED) != at_return ||
	     (value->has_length && (value->length.argument == VALUE_RETURNED) != at_return)))
		wrong = at_return ? "the span starts when its function returns, so only retval can "
				    "be read"
				  : "values are read at the start of the span, when there is no "
				    "retval yet";
	return check_end(value, wrong, text, error);
}

int values_parse(const struct probe_spec *spec, struct site_values *out, struct error *error)
{
	*out = (struct site_values){.is_named = spec->name_by};

	int err = spec->pair_by ? parse_keys(spec, out, error) : 0;

	if (!err && spec->name_by)
		err = parse_shown(spec->name_by, false, out, error);
	for (size_t i = 0; !err && i < PROBE_ATTRIBUTES_MAX && spec->attributes[i]; i++)
		err = parse_shown(spec->attributes[i], true, out, error);
	return err;
}

struct planning {
	const struct image *image;
	const struct image_probe *probe;
	struct error *error;
};

static int locate(const struct planning *at, const struct value *value,
		  const struct value_origin *origin, enum value_type type,
		  struct probe_operand *out)
{
	const char *wrong = NULL;

	if (at->probe)
		wrong = operand_of_probe(at->image, at->probe, origin->argument, out);
	else if (origin->argument == VALUE_RETURNED)
		operand_of_result(out);
	else
		operand_of_argument(origin->argument, out);
	if (!wrong && out->size < sizeof(uint64_t) && (origin->field_count || type >= VALUE_SQL))
		wrong = "is too small to be a pointer";
	if (wrong)
		return error_set(at->error, -ENOTSUP,
				 "--%s '%s': arg%d of %s %s; its arguments are '%s'", value->option,
				 value->text, origin->argument, at->probe ? at->probe->name : "",
				 wrong, at->probe ? at->probe->arguments : "");
	for (unsigned i = 0; i < origin->field_count; i++) {
		out->offsets[out->loads++] = origin->fields[i];
		out->is_signed = true;
	}
	if (type == VALUE_INT || type == VALUE_UINT)
		out->size = min_u64(out->size, sizeof(int));
	if (type != VALUE_NUMBER)
		out->is_signed = type == VALUE_INT || type == VALUE_LONG;
	return 0;
}

int values_plan(const struct site_values *values, bool is_start, const struct image *image,
		const struct image_probe *probe, struct probe_plan *out, struct error *error)
{
	const struct planning at = {image, probe, error};
	const struct value *key = is_start ? &values->start_key : &values->end_key;

	memset(out, 0, sizeof(*out));
	out->has_key = values->is_paired;
	out->count = is_start ? values->count : 0;

	int err = out->has_key ? locate(&at, key, &key->origin, key->type, &out->key) : 0;

	for (unsigned i = 0; !err && i < out->count; i++) {
		const struct value *value = &values->shown[i];
		struct probe_reading *reading = &out->readings[i];

		reading->text_max = value->type == VALUE_SQL ? SQL_BYTES_MAX
				    : value_is_string(value) ? STRING_BYTES_MAX
							     : 0;
		reading->has_length = value->has_length;
		err = locate(&at, value, &value->origin, value->type, &reading->value);
		/* The low half is right whether the length is an int or a size_t. */
		if (!err && value->has_length)
			err = locate(&at, value, &value->length, VALUE_INT, &reading->length);
	}
	return err;
}
