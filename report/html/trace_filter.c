#include "eventlog/attributes.h"
#include "report/html/part.h"

bool trace_filter_passes(const struct trace_filter *filter, bool is_marker, struct strview text)
{
	if (filter->none || !(is_marker || (filter->with_messages && !message_sets_value(text))))
		return false;
	if (filter->included && filter->finds(filter->included, text))
		return true;
	return filter->excluded ? !filter->finds(filter->excluded, text) : !filter->included;
}
