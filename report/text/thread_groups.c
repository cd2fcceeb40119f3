#include "report/text/thread_groups.h"

#include "report/text/table.h"
#include "report/text/thread_stacks.h"

const char *describe_thread_state(enum thread_state state)
{
	static const char *const names[] = {
		[THREAD_RUNNING] = "running",   [THREAD_RUNNABLE] = "runnable",
		[THREAD_BLOCKED] = "blocked",   [THREAD_FOREIGN] = "foreign",
		[THREAD_FINISHED] = "finished",
	};

	return state < ARRAY_SIZE(names) ? names[state] : NULL;
}

struct units describe_group_state(const struct thread_group_row *group)
{
	const char *state = describe_thread_state(group->state);

	if (group->state == THREAD_FOREIGN)
		return (struct units){"in a foreign call"};
	if (group->wait_reason != WAIT_REASON_UNKNOWN)
		return units_format("blocked on %s", describe_reason(group->wait_reason));
	return units_format("%s", state ? state : "");
}

static void add_group(struct table *table, const struct snapshot *snapshot,
		      const struct thread_group_row *group)
{
	const char *label = snapshot_text(snapshot, group->label);
	const char *doubt = group->is_estimate ? "~" : "";

	table_add(table, *label ? label : "(no label)");
	table_add(table, phrase("%s%s", doubt, units_exact(group->count).text).text);
	table_add(table, describe_group_state(group).text);
	table_add(table, snapshot_text(snapshot, group->forked_in));
	table_add(table, phrase("%s%s", doubt, units_duration(group->oldest_ns).text).text);
	table_add(table, phrase("%s%s", doubt, units_duration(group->youngest_ns).text).text);
}

int thread_groups_write_text(FILE *out, const struct snapshot *snapshot, size_t most)
{
	static const struct table_column columns[] = {
		{"Threads alive", TEXT_LEFT},
		{"count", TEXT_RIGHT},
		{"state", TEXT_LEFT},
		{"forked in", TEXT_LEFT},
		{"oldest", TEXT_RIGHT},
		{"youngest", TEXT_RIGHT},
		{NULL},
	};
	const struct thread_group_row *groups = snapshot_rows(snapshot, SNAPSHOT_THREAD_GROUPS);
	const size_t count = snapshot_count(snapshot, SNAPSHOT_THREAD_GROUPS);
	struct table table = {columns, .left_out = count - min_u64(count, most)};
	bool has_estimate = false;

	for (size_t i = 0; i < min_u64(count, most); i++) {
		add_group(&table, snapshot, &groups[i]);
		has_estimate |= groups[i].is_estimate;
	}

	int err = table_finish(&table, out);

	if (has_estimate)
		fputs("~ marks an estimate: there were too many threads to follow each one.\n",
		      out);
	return err;
}

void thread_group_put_json(struct json *json, const void *group)
{
	const struct thread_group_row *row = group;
	const char *state = describe_thread_state(row->state);

	json_text(json, "label", row->label);
	json_string_if(json, state, "state", state ? state : "");
	json_string_if(json, row->state == THREAD_BLOCKED, "blocked_on",
		       describe_reason(row->wait_reason));
	json_string_if(json, row->forked_in.at, "forked_in",
		       snapshot_text(json->snapshot, row->forked_in));
	json_bool(json, "native", row->native);
	json_figure(json, "count", row->count);
	json_figure(json, "oldest_ns", row->oldest_ns);
	json_figure(json, "youngest_ns", row->youngest_ns);
	json_bool(json, "estimate", row->is_estimate);
	thread_stacks_put_json(json, row);
}

void thread_groups_put_json(struct json *json)
{
	json_rows(json, "thread_groups", SNAPSHOT_THREAD_GROUPS, thread_group_put_json);
}
