#include "cli/target/local.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/thread.h"
#include "collector/resident_source.h"
#include "live/socket/client.h"

struct local_target {
	struct target target;
	char name[PATH_MAX], program[PATH_MAX];
	struct settings settings;
	struct session *session;
	struct thread thread;
};

static bool wants_figures_only;

void target_plan_figures_only(void)
{
	wants_figures_only = true;
}

static struct local_target *local_of(struct target *target)
{
	return container_of(target, struct local_target, target);
}

void target_local_say(const char *format, ...)
{
	char line[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	complain("%s", line);
}

/* No timeout: the session is ours, and is slow only while it catches up with a long history. */
static int local_snapshot(struct target *target, enum snapshot_scope scope, UNUSED int timeout_ms,
			  struct snapshot **out)
{
	return client_snapshot(target->client, scope, -1, out);
}

static int local_period(struct target *target, uint64_t length_ns, struct snapshot **out)
{
	return client_period(target->client, length_ns, target->samples_in_period, out);
}

static int local_explain(const struct target *target, int err)
{
	if (err == -ESRCH)
		return complain("%s has ended", target->name);
	return complain("cannot follow %s: %s", target->name, strerror(-err));
}

static void local_destroy(struct target *target)
{
	struct local_target *local = local_of(target);

	client_destroy(target->client);
	if (local->session)
		session_stop(local->session);
	thread_join(&local->thread);
	session_destroy(local->session);
	free(local);
}

static const struct target_kind local_kind = {
	.live = true,
	.snapshot = local_snapshot,
	.period = local_period,
	.explain = local_explain,
	.destroy = local_destroy,
};

static void run_session(void *session)
{
	session_run(session);
}

static int connect_session(struct local_target *local, struct session_opts opts)
{
	int ends[2];

	if (opts.settings) {
		local->settings = *opts.settings;
	} else {
		settings_set_defaults(&local->settings);
		if (wants_figures_only)
			local->settings.flight_bytes = 0;
		opts.unlisted = true;
	}
	opts.settings = &local->settings;
	if (opts.program) {
		snprintf(local->program, sizeof(local->program), "%s", opts.program);
		opts.program = local->program;
	}
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends))
		return -errno;
	opts.say = target_local_say;
	/* The last snapshot says how the process ended, so the caller stops such a session. */
	opts.ends_with_source = !opts.snapshot_at_end;
	opts.client_fd = ends[1];

	int err = client_adopt(ends[0], &local->target.client);

	if (!err)
		err = session_create(&opts, &local->session);
	if (err)
		close(ends[1]);
	return err;
}

int target_open_local(const char *name, struct session_opts opts, struct source *source,
		      struct target **out)
{
	struct local_target *local = calloc(1, sizeof(*local));
	int err = local ? connect_session(local, opts) : -ENOMEM;

	if (!err)
		collector_add_source(session_collector(local->session), source);

	bool is_taken = !err;

	if (!err)
		err = session_start(local->session);
	if (!err)
		err = thread_start(&local->thread, "evtap-collect", run_session, local->session);
	if (err) {
		complain("cannot follow %s: %s", name, strerror(-err));
		if (local)
			local_destroy(&local->target);
		if (!is_taken)
			source->destroy(source);
		return STATUS_FAILED;
	}
	local->target.kind = &local_kind;
	snprintf(local->name, sizeof(local->name), "%s", name);
	local->target.name = local->name;
	local->target.pid = (pid_t)opts.pid;
	*out = &local->target;
	return STATUS_DONE;
}

int target_open_tap(struct tap_opts tap, struct session_opts opts, struct target **out)
{
	struct source *source;
	char name[32];

	snprintf(name, sizeof(name), "process %d", tap.pid);
	tap.say = target_local_say;
	opts.pid = tap.pid;

	int err = tap_create(&tap, &opts.origin_ns, &source);

	if (err)
		return complain("cannot read the eventlog of %s: %s", name, strerror(-err));
	if (target_open_local(name, opts, source, out))
		return STATUS_FAILED;
	err = resident_source_add(session_collector(target_local_session(*out)), tap.pid);
	if (err)
		complain("cannot follow the resident memory of %s: %s", name, strerror(-err));
	return STATUS_DONE;
}

bool target_is_local(const struct target *target)
{
	return target->kind == &local_kind;
}

struct session *target_local_session(struct target *target)
{
	return local_of(target)->session;
}
