#include "report/text/findings/sentences.h"

struct phrase describe_errors(const struct snapshot *snapshot, const struct symptom *symptom)
{
	const struct span_row *span = symptom->span;
	const char *last = snapshot_text(snapshot, span->last_error);

	return phrase("`%s` had a burst of %s errors. In total, %s of %s have failed (%s).%s%s",
		      snapshot_text(snapshot, span->name), units_exact(span->burst_errors).text,
		      units_exact(span->errors).text, units_exact(span->count).text,
		      units_percent(span->errors, span->count).text, *last ? " Last error: " : "",
		      last);
}
