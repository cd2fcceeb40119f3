#include "report/html/part.h"

static bool holds_any(struct strview text, const char **parts)
{
	for (; parts && *parts; parts++) {
		if (memmem(text.bytes, text.size, *parts, strlen(*parts)))
			return true;
	}
	return false;
}

bool trace_filter_passes(const struct trace_filter *filter, bool is_marker, struct strview text)
{
	if (filter->none || !(is_marker || filter->with_messages))
		return false;
	if (holds_any(text, filter->included))
		return true;
	return filter->excluded ? !holds_any(text, filter->excluded) : !filter->included;
}
