/* A saved eventlog as a target. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/target/target.h"
#include "collector/log_file.h"

struct log_target {
	struct target target;
	int fd;
};

static int feed_log(struct log_file *log, struct analyzer *analyzer)
{
	const struct event_batch *batch;
	int more;

	while ((more = log_file_next(log, &batch)) > 0) {
		int err = analyzer_feed(analyzer, batch);

		if (err)
			return err;
	}
	return more ? more : analyzer_end(analyzer);
}

static int log_snapshot(struct target *target, enum snapshot_scope scope, UNUSED int timeout_ms,
			struct snapshot **out)
{
	const struct analyzer_opts opts = {.picture = scope != SCOPE_TOTALS};
	struct analyzer *analyzer = NULL;
	struct log_file *log = NULL;

	int err = log_file_create(container_of(target, struct log_target, target)->fd, NULL, &log);
	if (!err)
		err = analyzer_create(&opts, &analyzer);
	if (!err)
		err = feed_log(log, analyzer);
	if (!err)
		err = analyzer_snapshot(analyzer, opts.picture ? SCOPE_HISTORY : SCOPE_TOTALS, out);
	analyzer_destroy(analyzer);
	log_file_destroy(log);
	return err;
}

static int log_explain(const struct target *target, int err)
{
	const struct log_target *log = container_of(target, struct log_target, target);
	struct stat status;

	if (err != -EBADMSG)
		return complain("cannot read %s: %s", target->name, strerror(-err));
	if (!fstat(log->fd, &status) && S_ISREG(status.st_mode) && !status.st_size)
		return complain(
			"%s is empty: GHC writes its log only when a buffer fills, or at exit",
			target->name);
	return complain("%s is not an eventlog, such as a GHC program writes under +RTS -l",
			target->name);
}

static void log_destroy(struct target *target)
{
	struct log_target *log = container_of(target, struct log_target, target);

	close(log->fd);
	free(log);
}

static const struct target_kind log_kind = {
	.snapshot = log_snapshot,
	.explain = log_explain,
	.destroy = log_destroy,
};

int target_open_log(const char *path, struct target **out)
{
	bool is_stdin = !strcmp(path, "-");
	const char *name = is_stdin ? "stdin" : path;

	if (is_stdin && isatty(STDIN_FILENO))
		return complain("stdin is a terminal: pipe an eventlog in, or name its file");

	int fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 && errno == ENOENT && !strchr(path, '/') && !strchr(path, '.'))
		return complain("there is no file %s; for a running program, write name:%s", path,
				path);
	if (fd < 0)
		return complain("cannot open %s: %s", name, strerror(errno));

	struct log_target *log = malloc(sizeof(*log));
	if (!log) {
		close(fd);
		return complain("out of memory");
	}
	*log = (struct log_target){.target = {.kind = &log_kind, .name = name}, .fd = fd};
	*out = &log->target;
	return STATUS_DONE;
}
