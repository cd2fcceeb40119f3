/* Fits a name to a column, and keeps the parts that tell it from the other names there. */
#pragma once

#include <stddef.h>

/* The names in the column. They may include the one that is shortened. */
struct name_list {
	const char *const *names;
	size_t count;
};

/*
 * As text_fit(), but an ellipsis may stand anywhere. It keeps first the words at which the name
 * starts to differ from the others, and then as much of its start and its end as fits.
 */
size_t shorten_name(char *copy, size_t size, const char *name, struct name_list others,
		    size_t width);
