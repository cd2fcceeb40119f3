#include "cli/top/watch.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>

#include "cli/command.h"
#include "cli/save.h"
#include "cli/top/feed.h"

/* An answer that takes longer is worth telling the user about. */
#define SLOW_ANSWER_NS (2 * NS_PER_S)

/* The longest poll(), so that a signal that came just before it is still noticed. */
#define TICK_NS (250 * NS_PER_MS)

/* The least time between two frames, however often the background work wakes us. */
#define FRAME_NS (50 * NS_PER_MS)

struct watch {
	const struct watch_opts *opts;
	struct screen screen;
	struct feed feed;
	struct feed_answer shown;
	struct feed_answer newer; /* waits for a pause to end; may have no snapshot */
	int err;                  /* of the latest answer */
	bool may_change;          /* the target may give further snapshots */
	bool asking, saving;      /* an answer is due: for the screen; for the snapshot key */
	uint64_t asked_ns, painted_ns;
};

static void save(struct watch *watch, struct feed_answer *answer)
{
	const struct share *worker = screen_find_worker(&watch->screen, &answer->shares);
	const char *folder = watch->opts->folder;
	struct snapshot_paths paths;

	int err = save_snapshot(folder, worker ? worker->snapshot : answer->snapshot,
				&answer->events, &paths);
	if (err)
		status_line_set(&watch->screen.message, STYLE_BAD,
				"Cannot write a snapshot in %s: %s",
				folder ? folder : "this folder", strerror(-err));
	else
		status_line_set(&watch->screen.message, STYLE_RUN, "Wrote %s%s and .totals.txt",
				paths.svg, *paths.events ? ", .eventlog" : "");
}

/* Figures that no longer change are saved as they are on the screen. */
static void begin_saving(struct watch *watch)
{
	if (!watch->may_change || watch->err || watch->screen.paused)
		save(watch, &watch->shown);
	else if (!watch->saving)
		watch->saving = !feed_ask(&watch->feed, SCOPE_HISTORY);
}

static bool is_unanswered(int err)
{
	return err == -ETIMEDOUT || err == -ENOTCONN;
}

static void take_answer(struct watch *watch, struct feed_answer answer)
{
	if (answer.scope == SCOPE_HISTORY) {
		bool lacks_worker = watch->screen.worker.chosen &&
				    !screen_find_worker(&watch->screen, &answer.shares);

		save(watch, answer.err || lacks_worker ? &watch->shown : &answer);
		feed_answer_finish(&answer);
		watch->saving = false;
		return;
	}
	watch->asking = false;
	watch->err = answer.err;
	watch->may_change = !answer.err || answer.err == -EAGAIN || answer.err == TARGET_AWAITED ||
			    is_unanswered(answer.err);
	if (!answer.err) {
		feed_answer_finish(&watch->newer);
		watch->newer = answer;
	}
}

static void show_newer(struct watch *watch)
{
	if (!watch->newer.snapshot || watch->screen.paused)
		return;
	screen_load(&watch->screen,
		    &(struct figures){watch->newer.snapshot, watch->screen.whole.live,
				      watch->newer.shares});
	feed_answer_finish(&watch->shown);
	watch->shown = watch->newer;
	watch->newer = (struct feed_answer){0};
}

static void describe_state(struct watch *watch, uint64_t now_ns)
{
	struct screen *screen = &watch->screen;
	bool overdue = watch->asking && now_ns - watch->asked_ns > SLOW_ANSWER_NS;
	const struct share *worker = screen_find_worker(screen, &watch->shown.shares);
	int err = watch->err || !worker ? watch->err : worker->err;
	const char *trouble = "";

	screen->state = screen->figures.live ? "LIVE" : "LOG";
	if (err == TARGET_AWAITED) {
		screen->state = "EXITED";
		trouble = "The process has exited. Its last figures stay until another starts.";
	} else if (err == -ESRCH) {
		screen->state = "EXITED";
		trouble = "The process has exited. These are the last figures that it gave.";
	} else if (err == -EAGAIN) {
		screen->state = "STOPPED";
		trouble = "The process is stopped. The figures will move when it does.";
	} else if (is_unanswered(err) || overdue) {
		screen->state = "WAITING";
		trouble = "The process does not answer. These are the last figures that it gave.";
	} else if (err) {
		screen->state = "FAILED";
		trouble = strerror(-err);
	}
	status_line_set(&screen->trouble, STYLE_WARNING, "%s", trouble);
}

/* False if the user has quit. */
static bool take_keys(struct watch *watch)
{
	for (int key; (key = terminal_read_key()) != NO_KEY;) {
		enum screen_request request = screen_take_key(&watch->screen, key);

		if (request == REQUEST_QUIT)
			return false;
		if (request == REQUEST_SNAPSHOT)
			begin_saving(watch);
		watch->painted_ns = 0;
	}
	return true;
}

/* False if the terminal has gone. */
static bool wait_for_input(struct watch *watch, uint64_t now_ns)
{
	const struct background_work *background = watch->opts->background;
	struct pollfd fds[] = {
		{terminal_fd(), POLLIN},
		{watch->feed.fd, POLLIN},
		{background ? background->fds[0] : -1, POLLIN},
		{background ? background->fds[1] : -1, POLLIN},
	};
	uint64_t wait_ns = TICK_NS;

	if (watch->may_change && !watch->asking) {
		uint64_t due_ns = watch->asked_ns + watch->opts->interval_ns;

		if (now_ns < due_ns) {
			wait_ns = MIN(wait_ns, due_ns - now_ns);
		} else {
			watch->asking = !feed_ask(&watch->feed, SCOPE_VIEW);
			watch->asked_ns = now_ns;
		}
	}
	poll(fds, ARRAY_SIZE(fds), (int)howmany(wait_ns, NS_PER_MS));
	return !(fds[0].revents & (POLLHUP | POLLERR | POLLNVAL));
}

static void run_view(struct watch *watch)
{
	struct background_work *background = watch->opts->background;
	struct feed_answer answer;
	uint64_t now_ns;

	do {
		now_ns = clock_now_ns();
		while (feed_take(&watch->feed, &answer)) {
			take_answer(watch, answer);
			watch->painted_ns = 0;
		}
		show_newer(watch);
		describe_state(watch, now_ns);
		if (background && !background->step(background, &watch->screen))
			return;
		if (now_ns - watch->painted_ns >= FRAME_NS) {
			screen_paint(&watch->screen);
			watch->painted_ns = now_ns;
		}
	} while (wait_for_input(watch, now_ns) && take_keys(watch));
}

int watch(struct target *target, struct snapshot *first, const struct watch_opts *opts)
{
	struct watch watch = {
		.opts = opts,
		.screen.source_name = target->name,
		.shown.snapshot = first,
		.may_change = target->kind->live,
		.asked_ns = clock_now_ns(),
	};

	target_copy_shares(target, &watch.shown.shares);

	int err = feed_init(&watch.feed, target);
	if (err) {
		feed_answer_finish(&watch.shown);
		return complain("cannot start the view: %s", strerror(-err));
	}
	screen_load(&watch.screen,
		    &(struct figures){first, target->kind->live, watch.shown.shares});

	int status = terminal_open();
	if (!status) {
		run_view(&watch);
		terminal_close();
	}
	feed_finish(&watch.feed);
	if (!status && watch.err && watch.err != -ESRCH && !watch.may_change)
		status = target->kind->explain(target, watch.err);
	if (!status)
		status = input_judge(target->name, watch.shown.snapshot);
	screen_finish(&watch.screen);
	feed_answer_finish(&watch.shown);
	feed_answer_finish(&watch.newer);
	return status;
}
