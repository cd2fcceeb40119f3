/*
 * Shortens the very long strings of a JSON text, before it is parsed. The parser would hold each
 * one whole, and would go over it again for every piece of the text.
 */
#pragma once

#include "base/names.h"

/* Zeroed at the start of the text. */
struct string_cutter {
	bool in_string, is_cutting, after_backslash;
	unsigned digits_left; /* of a \u escape */
	uint64_t size, hash;  /* of the present string; the hash is of what was cut */
	char ending[24];
};

/*
 * Takes bytes off `rest`, and returns those to parse in their place. What is cut off a string
 * becomes a hash, so that strings which differ still do.
 */
struct strview string_cutter_next(struct string_cutter *cutter, struct strview *rest);
