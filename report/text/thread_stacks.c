#include "report/text/thread_stacks.h"

#include <string.h>

#include "base/text.h"
#include "report/text/thread_groups.h"

#define STACKS_SHOWN 10 /* of a group, in text */

static bool has_stacks(const struct snapshot *snapshot, const struct thread_group_row *group)
{
	return snapshot_count(snapshot, SNAPSHOT_THREAD_STACKS) && !group->native &&
	       (group->state == THREAD_BLOCKED || group->state == THREAD_FOREIGN);
}

static bool is_part_of(const struct snapshot *snapshot, const struct thread_group_row *part,
		       const struct thread_group_row *group)
{
	return part->state == group->state && part->wait_reason == group->wait_reason &&
	       !strcmp(snapshot_text(snapshot, part->label),
		       snapshot_text(snapshot, group->label)) &&
	       !strcmp(snapshot_text(snapshot, part->forked_in),
		       snapshot_text(snapshot, group->forked_in));
}

static void write_line(FILE *out, uint64_t count, const char *text)
{
	fprintf(out, "%9s  ", count ? units_exact(count).text : "");
	text_write(out, text, TEXT_TERMINAL);
	fputc('\n', out);
}

static void write_stack(FILE *out, const struct snapshot *snapshot,
			const struct thread_group_row *part)
{
	size_t depth;
	const uint32_t *frames = snapshot_range(snapshot, SNAPSHOT_FRAMES, part->frames, &depth);

	if (!depth)
		write_line(out, part->count, "(only the runtime's frames)");
	for (size_t i = 0; i < depth; i++) {
		const struct function_row *function = snapshot_function(snapshot, frames[i]);
		const char *name = snapshot_text(snapshot, function->name);

		write_line(out, i ? 0 : part->count,
			   function->line
				   ? phrase("%s  %s:%u", name,
					    snapshot_text(snapshot, function->file), function->line)
					     .text
				   : name);
	}
}

static void write_group(FILE *out, const struct snapshot *snapshot,
			const struct thread_group_row *group)
{
	const char *label = snapshot_text(snapshot, group->label);
	const char *forked_in = snapshot_text(snapshot, group->forked_in);
	uint64_t stacks = 0, read = 0, not_shown = 0;

	fputc('\n', out);
	text_write(out,
		   phrase("%s: %s %s%s%s", *label ? label : "(no label)",
			  units_exact(group->count).text, describe_group_state(group).text,
			  *forked_in ? ", forked in " : "", forked_in)
			   .text,
		   TEXT_TERMINAL);
	fputc('\n', out);
	snapshot_for_each (struct thread_group_row, part, snapshot, SNAPSHOT_THREAD_STACKS) {
		if (!is_part_of(snapshot, part, group))
			continue;
		read += part->count;
		if (stacks++ < STACKS_SHOWN)
			write_stack(out, snapshot, part);
		else
			not_shown += part->count;
	}
	if (not_shown)
		write_line(out, not_shown,
			   phrase("(in %s, which --json lists)",
				  describe_many(stacks - STACKS_SHOWN, "other stack").text)
				   .text);
	if (read < group->count)
		write_line(out, group->count - read,
			   "(no stack: the thread was running, or could not be read)");
}

void thread_stacks_write_text(FILE *out, const struct snapshot *snapshot)
{
	if (snapshot_count(snapshot, SNAPSHOT_THREAD_STACKS))
		fputs("\n"
		      "Where the threads are waiting, with the innermost function first:\n",
		      out);
	snapshot_for_each (struct thread_group_row, group, snapshot, SNAPSHOT_THREAD_GROUPS) {
		if (has_stacks(snapshot, group))
			write_group(out, snapshot, group);
	}
}

static void put_frame(struct json *json, const void *frame)
{
	const struct function_row *function =
		snapshot_function(json->snapshot, *(const uint32_t *)frame);

	json_begin(json, NULL, "{");
	json_text(json, "name", function->name);
	json_string_if(json, function->file.at, "file",
		       snapshot_text(json->snapshot, function->file));
	json_figure_if(json, function->line, "line", function->line);
	json_end_in_line(json, '}');
}

void thread_stacks_put_json(struct json *json, const struct thread_group_row *group)
{
	uint64_t read = 0;

	if (!has_stacks(json->snapshot, group))
		return;
	json_begin(json, "stacks", "[");
	snapshot_for_each (struct thread_group_row, part, json->snapshot, SNAPSHOT_THREAD_STACKS) {
		if (!is_part_of(json->snapshot, part, group))
			continue;
		read += part->count;
		json_begin(json, NULL, "{");
		json_figure(json, "count", part->count);
		json_range(json, "frames", SNAPSHOT_FRAMES, part->frames, put_frame);
		json_end_in_line(json, '}');
	}
	json_end_in_line(json, ']');
	json_figure(json, "without_stack", group->count - min_u64(read, group->count));
}
