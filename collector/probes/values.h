/* The values that options name, such as arg0:sql, and how the kernel is to read them at a probe. */
#pragma once

#include "base/error.h"
#include "collector/probes/abi.h"
#include "collector/probes/image.h"
#include "collector/probes/spec.h"

#define VALUE_FIELDS_MAX (PROBE_LOADS_MAX - 1)
#define VALUE_RETURNED (-1)

enum value_type {
	VALUE_NUMBER, /* as the USDT probe declares it, or else a long */
	VALUE_INT,
	VALUE_UINT,
	VALUE_LONG,
	VALUE_ULONG,
	VALUE_HEX,
	VALUE_SQL,
	VALUE_PATH,
	VALUE_TEXT,
	VALUE_TYPES,
};

extern const char *const value_type_names[VALUE_TYPES];

/* An argument, or a field that pointers lead to from it. */
struct value_origin {
	int argument; /* from 0; or VALUE_RETURNED */
	unsigned field_count;
	int32_t fields[VALUE_FIELDS_MAX];
};

struct value {
	const char *option, *text; /* as they were given, for errors */
	char key[32];              /* empty unless it is an attribute */
	enum value_type type;
	struct value_origin origin, length;
	bool has_length;
};

/* All that one --usdt or --uprobe reads. */
struct site_values {
	bool is_paired, is_named;
	struct value start_key, end_key;
	unsigned count;
	struct value shown[PROBE_VALUES_MAX]; /* the name, if there is one, then the attributes */
};

static inline bool value_is_string(const struct value *value)
{
	return value->type >= VALUE_SQL;
}

static inline bool values_start_at_return(const struct site_values *values)
{
	return values->is_paired && values->start_key.origin.argument == VALUE_RETURNED;
}

/* Returns 0 or -EBADMSG. */
int values_parse(const struct probe_spec *spec, struct site_values *out, struct error *error);

/* What to read at a start or an end. `probe` is NULL in a function. Returns 0 or -ENOTSUP. */
int values_plan(const struct site_values *values, bool is_start, const struct image *image,
		const struct image_probe *probe, struct probe_plan *out, struct error *error);
