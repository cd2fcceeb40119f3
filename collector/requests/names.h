/*
 * The names of requests, which a whole family shares. They are few, and hold nothing that came from
 * a client as a value.
 */
#pragma once

#include "base/names.h"
#include "runtime/sites.h"
#include "runtime/traffic/notes.h"

#define REQUEST_NAME_MAX 400

struct request_name {
	struct name name;
	uint32_t site;
};

struct request_names {
	struct site_table *sites; /* where their numbers come from */
	struct names all;
	size_t counts[PROTOCOLS];
	struct map routes; /* see routes.c */
};

/* A name that is being made. It can be read past, as a strview can. */
struct name_text {
	size_t size;
	char bytes[REQUEST_NAME_MAX + STRVIEW_PADDING];
};

void request_names_init(struct request_names *names, struct site_table *sites);
void request_names_finish(struct request_names *names);

/* `flags` are a note's, and tell the category. NULL unless it has been added. */
const struct request_name *request_names_find(const struct request_names *names, unsigned flags,
					      const struct name_text *text);

/* Past the limit, one name stands for all new ones. NULL when memory runs out. */
const struct request_name *request_names_add(struct request_names *names, unsigned flags,
					     const struct name_text *text);

/* As in EVENT_SITE. `strings` has room for REQUEST_NAME_MAX + 32 bytes. */
struct strview request_name_strings(const struct request_name *name, char *strings);

/* What does not fit is left out. */
static inline void name_text_add(struct name_text *text, const char *bytes, size_t size)
{
	size = min_u64(size, REQUEST_NAME_MAX - text->size);
	memcpy(text->bytes + text->size, bytes, size);
	text->size += size;
}

#define NAME_TEXT_ADD(text, literal) name_text_add(text, literal, sizeof(literal) - 1)

/* The parts of an HTTP request that name it. */
struct route {
	struct strview host; /* empty for one that is served */
	struct strview line; /* the method and the target */
	bool is_cut;
};

/*
 * Makes "GET /orders/{id}". With `learn`, its segments count towards folding. Otherwise it returns
 * false if the name would depend on that.
 */
bool route_name(struct map *routes, struct route route, bool learn, struct name_text *text);

/* "GET (not found)". */
void route_name_missing(struct route route, struct name_text *text);

void routes_finish(struct map *routes);

/* A statement without its literals and comments. */
void sql_name(struct strview sql, bool is_cut, struct name_text *text);

/* "git log", from words that each end in NUL. */
void program_name(struct strview words, struct name_text *text);
