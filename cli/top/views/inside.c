/* What lies behind one instance of a span: the spans inside it, and its waits. */
#include "cli/top/views/leads.h"
#include "report/text/describe_causes.h"

#define FIELD(name) .field = offsetof(struct inner_row, name)

static void make_inner(const struct figures *figures, struct buffer *rows)
{
	const struct instance_row *instance = figures->subject;
	size_t count;
	const struct inner_row *inner =
		snapshot_range(figures->snapshot, SNAPSHOT_INNER, instance->inner, &count);

	if (count)
		buffer_append(rows, inner, count * sizeof(*inner));
}

/*
 * The very instance, if it is kept; or else its span. Requests that share a thread may overlap, so
 * the length has to agree too.
 */
static struct link follow_inner(const struct figures *figures, const void *row)
{
	const struct snapshot *snapshot = figures->snapshot;
	const struct instance_row *outer = figures->subject;
	const struct inner_row *inner = row;

	snapshot_for_each (struct span_row, span, snapshot, SNAPSHOT_SPANS) {
		size_t count;
		const struct instance_row *kept =
			snapshot_range(snapshot, SNAPSHOT_INSTANCES, span->instances, &count);

		for (; inner->count == 1 && count--; kept++) {
			if (kept->duration_ns == inner->total_ns && kept->pid == outer->pid &&
			    kept->start_ns >= outer->start_ns &&
			    kept->start_ns - outer->start_ns <= outer->duration_ns &&
			    same_text(figures->snapshot, span->name, inner->name))
				return link_to_instance(span->name, kept);
		}
	}
	return link_to_span(figures, inner->name);
}

static struct cell get_share(const struct figures *figures, const void *row)
{
	return (struct cell){
		.number = {((const struct inner_row *)row)->total_ns,
			   ((const struct instance_row *)figures->subject)->duration_ns}};
}

static const struct column inner_columns[] = {
	{"SPAN", "a query, call or other span inside it, at any depth", CELL_TEXT, 0, FIELD(name),
	 .style = STYLE_STRONG, .identity = true},
	{"COUNT", "how many of that name", CELL_COUNT, 2, FIELD(count)},
	{"TOTAL", "their time added up", CELL_DURATION, 0, FIELD(total_ns), .first_sort = true},
	{"SHARE%", "of the outer span's time", CELL_SHARE, 1, .get = get_share, .style = STYLE_RUN},
	{0},
};

const struct view inner_view = {
	.title = "Spans inside",
	.when_empty = "It has no span inside it.",
	.make_rows = make_inner,
	.row_size = sizeof(struct inner_row),
	.columns = inner_columns,
	.follow = follow_inner,
};

/* An instance keeps only its longest wait. The rows of waits have all those of its span. */
static void make_waits(const struct figures *figures, struct buffer *rows)
{
	const struct snapshot *snapshot = figures->snapshot;
	const struct named_instance *named = figures->subject;
	const struct instance_row *row = &named->instance;
	const struct cause_row *cause = &row->cause;

	if (row->longest_wait_ns)
		leads_add_named(rows, "its longest wait", describe_reason(row->wait_reason),
				link_to_longest_wait(figures, named), row->longest_wait_ns);
	if (has_waker(row) && row->waker != FIGURE_NONE)
		leads_add_named(rows, "released by", describe_waker(snapshot, row).text,
				link_to_thread(figures, row->pid, row->waker, row->native),
				FIGURE_NONE);
	if (cause->ns) {
		leads_add(figures, rows, "waited for span", link_to_span(figures, cause->span),
			  cause->ns);
		leads_add(figures, rows, "waited for thread",
			  link_to_thread(figures, row->pid, cause->thread, cause->native),
			  cause->ns);
	}
	if (zero_if_unknown(row->gc_ns))
		leads_add(figures, rows, "stopped for GC", link_to_pauses(figures), row->gc_ns);
}

const struct view instance_waits_view = LEADS_VIEW("Waits", make_waits);
