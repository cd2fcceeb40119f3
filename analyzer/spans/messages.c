/* Tells what kind of message a text is, and passes it on. */
#include "analyzer/gauges.h"
#include "analyzer/spans/attributes.h"
#include "analyzer/spans/context.h"
#include "analyzer/spans/ghc_phases.h"
#include "analyzer/spans/otel.h"
#include "analyzer/spans/outer.h"
#include "analyzer/spans/spans.h"

/* False unless it is of GHC's phases, or of the package `opentelemetry`. */
static NOINLINE bool on_other_syntax(struct analyzer *analyzer, struct traced_thread *thread,
				     struct strview text)
{
	return !thread->native && !analyzer->opts.classic_syntax &&
	       (ghc_phases_on_message(analyzer, thread, text) ||
		otel_on_message(analyzer, thread, otel_parse_text(text)));
}

void spans_on_text(struct analyzer *analyzer, struct traced_thread *thread, struct strview text)
{
	const struct prefix *prefix = span_text_prefix(&analyzer->syntax, text);
	struct attribute setting;

	if (prefix == &analyzer->syntax.start)
		spans_on_start_text(analyzer, thread, prefix_skip(prefix, text));
	else if (prefix)
		spans_on_stop_text(analyzer, thread, prefix_skip(prefix, text));
	else if ((*text.bytes == 'G' || *text.bytes == 'o') &&
		 on_other_syntax(analyzer, thread, text))
		return;
	else if (attribute_parse(text, '@', &setting))
		attributes_set(analyzer, thread, setting);
	else if (!gauges_on_counter_text(analyzer, text) && thread_newest_span(thread) &&
		 !thread->unknown_thread && !analyzer->opts.matching_only)
		span_context_on_message(analyzer, thread_newest_span(thread), text);
}

bool analyzer_is_span_message(const struct analyzer *analyzer, struct strview text)
{
	if (span_text_prefix(&analyzer->syntax, text) || ghc_phases_is_message(text))
		return true;

	const enum otel_kind kind = otel_parse_text(text).kind;

	return kind != OTEL_FOREIGN && kind != OTEL_DAMAGED && kind != OTEL_EVENT;
}
