/* A part computes the data for some of the page's views. The script finds it by its name. */
#pragma once

#include <errno.h>

#include "analyzer/analyzer.h"
#include "report/html/page.h"
#include "report/json/writer.h"

/* The first member of every part's state. The page sets it before it calls `init`. */
struct part_input {
	const struct page_opts *opts;
	struct analyzer *analyzer;
};

/* Functions that can fail return 0 or a negative errno. Only `write` must be set. */
struct page_part {
	const char *name;

	/* The state starts zeroed, and is the observer's context. With 0, it is just the input. */
	size_t state_size;
	void (*init)(void *state);
	void (*finish)(void *state);

	struct observer observer;
	/* Which types of event its observer gets; without this, all. */
	bool (*wants)(const struct page_opts *opts, uint16_t type);

	/* Writes the members of its JSON object. json->snapshot covers the whole, with buckets. */
	int (*write)(void *state, struct json *json);
};

/* NAME_part is defined in NAME.c, or in the folder NAME. */
/* clang-format off */
#define FOR_EACH_PART(X) \
	X(frame) \
	X(tables) \
	X(pauses) \
	X(attributes) \
	X(findings) \
	X(details) \
	X(waits) \
	X(instances) \
	X(timeline) \
	X(sparks) \
	X(nonmoving) \
	X(heap) \
	X(flame) \
	X(ticky)
/* clang-format on */

#define DECLARE_PART(name) extern const struct page_part name##_part;
FOR_EACH_PART(DECLARE_PART)

/* As heap_part's `write`, for programs: `evtap report --json`. */
int heap_export(void *state, struct json *json);

/* Whether the filter lets a marker or message with this text be drawn. */
bool trace_filter_passes(const struct trace_filter *filter, bool is_marker, struct strview text);

#define JSON_STRVIEW_MAX 400

/* Text from a trace. Past `most` bytes, at most JSON_STRVIEW_MAX, it is cut with an ellipsis. */
void json_strview_within(struct json *json, const char *key, struct strview text, size_t most);

static inline void json_strview(struct json *json, const char *key, struct strview text)
{
	json_strview_within(json, key, text, JSON_STRVIEW_MAX);
}

/* Varints as a base64 string, which the script's unpack() reads: far smaller than an array. */
void json_packed(struct json *json, const char *key, const struct buffer *varints);

void packed_add(struct buffer *varints, uint64_t value);

/* Two numbers: 1 if it is negative, and its magnitude. */
void packed_add_signed(struct buffer *varints, int64_t value);

void packed_add_all(struct buffer *varints, const uint64_t *values, size_t count);

#define PACKED_ADD(varints, ...)                                                                   \
	packed_add_all(varints, (const uint64_t[]){__VA_ARGS__},                                   \
		       sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))

/* Also finishes the buffer. Returns -ENOMEM if that had failed. */
int json_packed_finish(struct json *json, const char *key, struct buffer *varints);
