/* The kept instances of spans that belong to figures->subject; with no subject, all of them. */
#include "base/map.h"
#include "cli/top/view.h"
#include "report/text/describe_causes.h"
#include "report/text/functions.h"

#define FIELD(name) .field = offsetof(struct instance_row, name)
#define FUNCTIONS_NAMED 2

static void pick_rows(const struct figures *figures, unsigned roles, struct buffer *rows)
{
	snapshot_for_each (struct span_row, span, figures->snapshot, SNAPSHOT_SPANS) {
		size_t count;
		const struct instance_row *kept = snapshot_range(
			figures->snapshot, SNAPSHOT_INSTANCES, span->instances, &count);

		for (; count--; kept++) {
			const struct named_instance row = {*kept, span->name, span->category};

			if (!figures->subject ||
			    (kept->roles & roles &&
			     figures->subject_view->has_instance(figures, &row)))
				buffer_append(rows, &row, sizeof(row));
		}
	}
}

static void make_slowest(const struct figures *figures, struct buffer *rows)
{
	pick_rows(figures, INSTANCE_SLOWEST | INSTANCE_OPEN, rows);
}

static void make_recent(const struct figures *figures, struct buffer *rows)
{
	if (figures->live)
		pick_rows(figures, INSTANCE_RECENT | INSTANCE_OPEN, rows);
}

struct link link_to_instance(struct text_ref span, const struct instance_row *instance)
{
	return link_to(&slowest_view, &(struct named_instance){*instance, span});
}

static uint64_t identify(const struct figures *figures, const void *row)
{
	const struct named_instance *named = row;
	const struct instance_row *instance = row;

	return identity_add(hash_mix(hash_mix(instance->start_ns) + instance->thread) +
				    instance->pid,
			    snapshot_text(figures->snapshot, named->span));
}

static struct phrase name_row(const struct figures *figures, const void *row)
{
	const struct snapshot *snapshot = figures->snapshot;
	const struct named_instance *named = row;
	const struct instance_row *instance = row;
	struct phrase name = phrase("%.800s", snapshot_text(snapshot, named->span));

	phrase_append(&name, " ", snapshot_text(snapshot, instance->subscript_text));
	return phrase("%s, from %s, %s %s%s", name.text,
		      describe_moment(snapshot, instance->start_ns).text,
		      instance->roles & INSTANCE_OPEN ? "open for" : "took",
		      units_duration(instance->duration_ns).text,
		      instance->has_failed ? ", failed" : "");
}

static void add_facts(const struct figures *figures, const void *item, struct facts *facts)
{
	const struct snapshot *snapshot = figures->snapshot;
	const struct instance_row *row = item;
	const struct phrase code = describe_hot_code(snapshot, row);
	struct phrase began =
		snapshot->unix_ns_at_zero == FIGURE_NONE
			? phrase("%s into the run", describe_moment(snapshot, row->start_ns).text)
			: phrase("%s UTC",
				 units_utc(snapshot->unix_ns_at_zero + row->start_ns, 3).text);

	facts_add(facts, "Time", describe_split(row).text);
	facts_add(facts, "Spans inside", describe_inner(snapshot, row).text);
	if (*code.text)
		facts_add(facts, "CPU time",
			  phrase("%s, %s", units_duration(row->functions.cpu_ns).text, code.text)
				  .text);
	facts_add(facts, describe_many(row->functions.samples, "sample").text,
		  describe_functions(snapshot, row->functions, FUNCTIONS_NAMED).text);
	facts_add(facts, "Waited for", describe_cause(snapshot, row).text);
	facts_add(facts, "Longest wait", describe_longest_wait(snapshot, row).text);
	facts_add(facts, "Messages", describe_plain_messages(snapshot, row).text);
	facts_add(facts, "Attributes", describe_attributes(snapshot, row).text);
	facts_add(facts, "Outcome", describe_outcome(row, true).text);
	phrase_append(&began, " on ", describe_owner(snapshot, row).text);
	facts_add(facts, "Began", began.text);
}

static struct cell get_span(const struct figures *figures, const void *row)
{
	const struct named_instance *named = row;

	return (struct cell){.text = figures_subject(figures, &spans_view)
					     ? ""
					     : snapshot_text(figures->snapshot, named->span)};
}

static struct cell get_start(const struct figures *figures, const void *row)
{
	const struct instance_row *instance = row;

	if (instance->roles & INSTANCE_OPEN)
		return (struct cell){.text = "oldest open", .style = STYLE_WARNING};
	return (struct cell){.made = describe_moment(figures->snapshot, instance->start_ns)};
}

static struct cell get_subscript(const struct figures *figures, const void *row)
{
	const struct instance_row *instance = row;

	if (instance->roles & INSTANCE_OPEN)
		return (struct cell){0};
	return (struct cell){.text = snapshot_text(figures->snapshot, instance->subscript_text)};
}

static struct cell get_thread(UNUSED const struct figures *figures, const void *row)
{
	const struct instance_row *instance = row;

	return (struct cell){.number.part = instance->roles & INSTANCE_OPEN ? FIGURE_NONE
									    : instance->thread};
}

static struct cell get_waker(const struct figures *figures, const void *row)
{
	const struct instance_row *instance = row;
	const char *label = snapshot_text(figures->snapshot, instance->waker_label);
	struct cell cell = {.text = *label ? label : NULL};

	if (has_waker(instance) && !(instance->roles & INSTANCE_OPEN))
		cell.made = units_format("%s", describe_waker(figures->snapshot, instance).text);
	return cell;
}

static struct cell get_message(const struct figures *figures, const void *row)
{
	size_t count;
	const struct text_ref *messages =
		snapshot_range(figures->snapshot, SNAPSHOT_MESSAGES,
			       ((const struct instance_row *)row)->messages, &count);

	return (struct cell){.text = count ? snapshot_text(figures->snapshot, *messages) : ""};
}

static struct cell get_outcome(UNUSED const struct figures *figures, const void *row)
{
	const struct instance_row *instance = row;
	struct cell cell = {.made = {"failed"}};

	if (instance->request.flags & REQUEST_HAS_STATUS)
		cell.made = units_format("%u%s", instance->request.status,
					 instance->has_failed ? " failed" : "");
	else if (!instance->has_failed)
		return (struct cell){0};
	cell.style = instance->has_failed ? STYLE_WARNING : STYLE_PLAIN;
	return cell;
}

static const struct column columns[] = {
	{"START", "in UTC, or without a wall clock into the run", CELL_TEXT, 0, .get = get_start},
	{"SPAN", "its name", CELL_TEXT, 0, .get = get_span, .style = STYLE_STRONG,
	 .identity = true},
	{"SUBSCRIPT", "the number or id in its START", CELL_TEXT, 5, .get = get_subscript},
	{"THREAD", "where it started", CELL_NUMBER, 6, .get = get_thread},
	{"TOOK", "its length", CELL_DURATION, 0, FIELD(duration_ns), .style = STYLE_STRONG,
	 .first_sort = true},
	{"OUTCOME", "a request's status, and whether it failed", CELL_TEXT, 1, .get = get_outcome},
	{.set = &instance_figure_set},
	{"RELEASED BY", "who ended its longest wait", CELL_TEXT, 4, .get = get_waker},
	{"MESSAGE", "its thread's first plain message", CELL_TEXT, 1, .get = get_message},
	{0},
};

const struct view slowest_view = {
	.title = "Slowest",
	.when_empty = "No instance is kept.",
	.make_rows = make_slowest,
	.row_size = sizeof(struct named_instance),
	.columns = columns,
	.identify = identify,
	.name_row = name_row,
	.add_facts = add_facts,
	.has_preview = true,
	.tabs = {&inner_view, &instance_waits_view, &functions_view},
};

const struct view recent_view = {
	.title = "Slowest recently",
	.when_empty = "None has ended within the history.",
	.make_rows = make_recent,
	.row_size = sizeof(struct named_instance),
	.columns = columns,
	.identify = identify,
	.name_row = name_row,
	.add_facts = add_facts,
	.has_preview = true,
	.rows_of = &slowest_view,
};
