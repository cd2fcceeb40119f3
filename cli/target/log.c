/* A saved log as a target. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/target/target.h"

struct log_target {
	struct target target;
	struct input input;
};

static int log_snapshot(struct target *target, enum snapshot_scope scope, UNUSED int timeout_ms,
			struct snapshot **out)
{
	const struct analyzer_opts opts = {
		.picture = scope == SCOPE_HISTORY || scope == SCOPE_VIEW,
		.from_ns = target->range.from_ns,
		.to_ns = target->range.to_ns,
		.detail_attribute = true,
		.by_detail = target->by_detail || build_is_asked(&target->question),
	};
	struct input input = *target->input;
	struct analyzer *analyzer;

	input.question = target->question;

	int err = input_analyze(&input, &opts, &analyzer) ? TARGET_COMPLAINED : 0;

	if (!err)
		err = analyzer_snapshot(analyzer, opts.picture ? SCOPE_HISTORY : SCOPE_TOTALS, out);
	if (!err && build_is_asked(&input.question))
		build_count_nested_once(*out);
	analyzer_destroy(analyzer);
	return err;
}

static int log_explain(const struct target *target, int err)
{
	return err == TARGET_COMPLAINED
		       ? STATUS_FAILED
		       : complain("cannot read %s: %s", target->name, strerror(-err));
}

static void log_destroy(struct target *target)
{
	struct log_target *log = container_of(target, struct log_target, target);

	input_close(&log->input);
	free(log);
}

static const struct target_kind log_kind = {
	.snapshot = log_snapshot,
	.explain = log_explain,
	.destroy = log_destroy,
};

int target_open_log(const char *path, struct target **out)
{
	if (strcmp(path, "-") != 0 && !strpbrk(path, "/.") && access(path, F_OK))
		return complain("there is no file %s; for a running program, write name:%s", path,
				path);

	if (strstr(path, "://") && access(path, F_OK))
		return complain(
			"%s is a URL, but evtap watches a process: give its pid, or name:PROG",
			path);

	struct log_target *log = calloc(1, sizeof(*log));
	int status = log ? input_open(path, INPUT_EVENTS, &log->input) : complain("out of memory");

	if (status || !log) {
		free(log);
		return status;
	}
	log->target =
		(struct target){.kind = &log_kind, .name = log->input.name, .input = &log->input};
	*out = &log->target;
	return STATUS_DONE;
}
