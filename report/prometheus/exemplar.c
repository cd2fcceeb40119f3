#include "report/prometheus/exemplar.h"

#include "base/text.h"
#include "report/prometheus/label.h"

_Static_assert(sizeof("pid4294967295trace_idsubscript") + 32 + EXEMPLAR_TEXT_BYTES <= 128,
	       "OpenMetrics allows 128 characters in the names and values of an exemplar's labels");

static uint64_t unix_ns_of(const struct snapshot *snapshot, uint64_t time_ns)
{
	return snapshot->unix_ns_at_zero == FIGURE_NONE ? 0 : snapshot->unix_ns_at_zero + time_ns;
}

struct exemplar exemplar_of_process(const struct snapshot *snapshot, uint64_t length_ns)
{
	return (struct exemplar){.length_ns = length_ns,
				 .unix_ns = unix_ns_of(snapshot, snapshot->end_ns),
				 .pid = snapshot->pid,
				 .exists = true};
}

struct exemplar exemplar_of_instance(const struct snapshot *snapshot,
				     const struct instance_row *row)
{
	struct exemplar exemplar = exemplar_of_process(snapshot, row->duration_ns);

	exemplar.trace_id[0] = row->request.trace_id[0];
	exemplar.trace_id[1] = row->request.trace_id[1];
	exemplar.unix_ns = unix_ns_of(snapshot, row->start_ns + row->duration_ns);
	text_fit(exemplar.text, sizeof(exemplar.text), snapshot_text(snapshot, row->subscript_text),
		 SIZE_MAX);
	return exemplar;
}

struct exemplar exemplar_of_error(const struct snapshot *snapshot, const struct span_row *span)
{
	struct exemplar exemplar = exemplar_of_process(snapshot, 0);

	exemplar.is_error = true;
	text_fit(exemplar.text, sizeof(exemplar.text), snapshot_text(snapshot, span->last_error),
		 SIZE_MAX);
	return exemplar;
}

void exemplar_keep_newer(struct exemplar *kept, const struct exemplar *offered)
{
	if (offered->unix_ns >= kept->unix_ns)
		*kept = *offered;
}

void exemplar_write(FILE *out, const struct exemplar *exemplar, bool of_histogram)
{
	char before = '{';

	if (!exemplar->exists)
		return;
	fputs(" # ", out);
	if (exemplar->trace_id[0] || exemplar->trace_id[1]) {
		fprintf(out, "{trace_id=\"%016" PRIx64 "%016" PRIx64 "\"", exemplar->trace_id[0],
			exemplar->trace_id[1]);
		before = ',';
	}
	if (exemplar->pid) {
		fprintf(out, "%cpid=\"%" PRIu32 "\"", before, exemplar->pid);
		before = ',';
	}
	if (*exemplar->text) {
		metric_put_label(out, before, exemplar->is_error ? "error" : "subscript",
				 exemplar->text);
		before = ',';
	}
	fputs(before == '{' ? "{} " : "} ", out);
	if (of_histogram)
		fprintf(out, SECONDS_FORMAT, SECONDS(exemplar->length_ns));
	else
		putc_unlocked('1', out);
	if (exemplar->unix_ns)
		fprintf(out, " " SECONDS_FORMAT, SECONDS(exemplar->unix_ns));
}
