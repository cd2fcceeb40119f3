#include "cli/by_attribute.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/scratch.h"
#include "cli/probe_options.h"
#include "cli/target/merged.h"
#include "cli/target/recording.h"
#include "report/text/attribute_groups.h"

/* A live member is first recorded, on a thread of its own, so that all cover the same period. */
struct member_events {
	struct target *target;
	struct recording_opts recording;
	pthread_t thread;
	bool has_thread;
	int status;
};

static bool is_usable(int status)
{
	return status == STATUS_DONE || status == STATUS_PARTIAL;
}

static void *record(void *context)
{
	struct member_events *member = context;

	member->status = target_record(member->target, &member->recording);
	return NULL;
}

static int start_recording(struct member_events *member, uint64_t length_ns)
{
	const struct target *target = member->target;

	if (target->input)
		return length_ns ? complain_of_usage(
					   NULL,
					   "--for needs a running process, and %s is a saved log",
					   target->name)
				 : STATUS_DONE;
	member->recording =
		(struct recording_opts){"a temporary file", scratch_open(), length_ns,
					!length_ns && target->pid && !probes_are_wanted()};

	const int err = member->recording.fd < 0
				? -member->recording.fd
				: pthread_create(&member->thread, NULL, record, member);

	member->has_thread = !err;
	return err ? complain("cannot record %s: %s", target->name, strerror(err)) : STATUS_DONE;
}

static int add_member(struct attribute_groups *groups, const struct member_events *member,
		      bool *is_complete)
{
	const struct target *target = member->target;
	const int fd = member->recording.fd;
	const struct input input =
		target->input
			? *target->input
			: (struct input){target->name, fd, lseek(fd, 0, SEEK_CUR), INPUT_EVENTLOG};
	struct analyzer *analyzer = NULL;
	struct snapshot *snapshot = NULL;
	const struct analyzer_opts opts = {
		.from_ns = target->range.from_ns,
		.to_ns = target->range.to_ns,
		.observer = attribute_groups_observe(groups, &analyzer, target->range.from_ns),
	};
	int status = input_analyze(&input, &opts, &analyzer);

	if (!status && analyzer_snapshot(analyzer, SCOPE_TOTALS, &snapshot))
		status = complain("out of memory");
	if (!status && snapshot) {
		const bool has_lost = analyzer_run(analyzer).whole_since_ns > target->range.from_ns;

		status = input_judge(target->name, snapshot);
		if (has_lost && !status)
			complain("%s has lost events, so some spans or attributes are missing",
				 target->name);
		*is_complete &= !has_lost;
	}
	free(snapshot);
	analyzer_destroy(analyzer);
	return status;
}

static int print(struct attribute_groups *groups, const struct by_attribute_opts *opts,
		 bool is_complete)
{
	const struct phrase others = attribute_groups_list_others(groups);

	if (attribute_groups_has_values(groups))
		return finish_output(
			opts->as_json ? attribute_groups_json(stdout, groups, is_complete)
				      : attribute_groups_text(stdout, groups, opts->most_rows));
	return complain_of_usage(NULL,
				 "no span has the attribute '%s'; --by takes category, name, "
				 "detail, template or an attribute, and %s%s",
				 opts->name,
				 *others.text ? "the attributes are: "
					      : "these spans have no attributes",
				 others.text);
}

int by_attribute_print(struct target *target, const struct by_attribute_opts *opts)
{
	size_t count = 0;

	while (target_part(target, count))
		count++;

	struct member_events *members = calloc(count + 1, sizeof(*members));
	struct attribute_groups *groups = attribute_groups_create(opts->name);
	int status = members && groups ? STATUS_DONE : complain("out of memory");
	bool is_complete = true;
	size_t started = 0;

	for (; members && !status && started < count; started++) {
		members[started] = (struct member_events){target_part(target, started), {.fd = -1}};
		status = start_recording(&members[started], opts->length_ns);
	}
	for (struct member_events *member = members; started--; member++) {
		if (member->has_thread)
			pthread_join(member->thread, NULL);
		if (is_usable(status) && is_usable(member->status))
			status = add_member(groups, member, &is_complete) ?: status;
		/* As in other totals, a group's result covers the members that answer. */
		if (!status && member->status)
			status = count > 1 ? STATUS_PARTIAL : member->status;
		if (member->recording.fd >= 0)
			close(member->recording.fd);
	}
	if (is_usable(status))
		status = print(groups, opts, is_complete && !status) ?: status;
	attribute_groups_destroy(groups);
	free(members);
	return status;
}
