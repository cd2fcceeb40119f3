#include "analyzer/spans/prefixes.h"

#include <stdlib.h>

static const char *chosen_start, *chosen_stop;

void analyzer_choose_prefixes(const char *start, const char *stop)
{
	chosen_start = start;
	chosen_stop = stop;
}

static int set_prefixes(struct analyzer *analyzer, const char *start, const char *stop)
{
	struct span_syntax syntax = {0};
	const int err = span_syntax_init(&syntax, chosen_start ?: start, chosen_stop ?: stop);

	span_syntax_finish(err ? &syntax : &analyzer->syntax);
	if (!err)
		analyzer->syntax = syntax;
	return err;
}

int prefixes_init(struct analyzer *analyzer)
{
	return set_prefixes(analyzer, analyzer->opts.start_prefix ?: START_PREFIX_DEFAULT,
			    analyzer->opts.stop_prefix ?: STOP_PREFIX_DEFAULT);
}

void prefixes_on_event(struct analyzer *analyzer, struct strview strings)
{
	const char *start = strview_copy(strview_take_string(&strings)).bytes;
	const char *stop = strview_copy(strview_take_string(&strings)).bytes;

	analyzer_check(analyzer, start && stop ? set_prefixes(analyzer, start, stop) : -ENOMEM);
	free((void *)start);
	free((void *)stop);
}

void prefixes_write_checkpoint(const struct analyzer *analyzer, struct buffer *events)
{
	const struct strview start = analyzer->syntax.start.text, stop = analyzer->syntax.stop.text;
	struct buffer strings = {0};

	if (!strcmp(start.bytes, START_PREFIX_DEFAULT) && !strcmp(stop.bytes, STOP_PREFIX_DEFAULT))
		return;
	buffer_append(&strings, start.bytes, start.size + 1);
	buffer_append(&strings, stop.bytes, stop.size + 1);
	events->failed |= strings.failed;
	if (!strings.failed)
		event_add(events, analyzer->now_ns, CAP_NONE,
			  PAYLOAD(span_prefixes, {(const char *)strings.bytes, strings.size}));
	buffer_finish(&strings);
}
