#include "live/lttng_feed.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "live/lttng_module.h"
#include "live/lttng_wire.h"

#define BACKLOG_BYTES (16 << 20)
#define STALL_MS 300
#define LAST_WAIT_NS NS_PER_S

/* Only the collector thread uses it. That blocks signals, so a broken pipe raises none. */
struct lttng_feed {
	int pipe; /* -1 once the module has gone, or all is sent */
	uint64_t origin_ns;
	say_function *say;
	struct buffer backlog;
	size_t sent;         /* of the backlog */
	uint64_t unreported; /* dropped since the last record that says so */
	bool has_dropped;
};

struct lttng_feed *lttng_feed_create(const struct session_opts *opts)
{
	if (!opts->lttng)
		return NULL;

	struct lttng_feed *feed = calloc(1, sizeof(*feed));
	int fd = feed ? lttng_module_start(opts->lttng, opts->program, opts->pid) : -ENOMEM;

	if (fd >= 0) {
		*feed = (struct lttng_feed){fd, opts->origin_ns, opts->say};
		return feed;
	}
	opts->say("nothing goes to LTTng: cannot start %s/evtap/" LTTNG_MODULE_NAME ": %s%s",
		  opts->lttng->folder, errno_text(-fd),
		  fd == -ENOENT ? "; build evtap with -Dlttng=enabled" : "");
	free(feed);
	return NULL;
}

static uint8_t *put_text(uint8_t *at, struct strview text)
{
	size_t size = text.size
			      ? strnlen(text.bytes, text_cut(text.bytes, text.size, LTTNG_TEXT_MAX))
			      : 0;

	if (size)
		memcpy(at, text.bytes, size);
	at[size] = '\0';
	return at + size + 1;
}

static bool put(struct lttng_feed *feed, struct lttng_record record, const struct name *name)
{
	uint8_t *start = buffer_reserve(&feed->backlog, LTTNG_RECORD_MAX + 8);

	if (!start)
		return false;

	uint8_t *end = put_text(put_text(start + sizeof(record), name->text), name->category);

	memset(end, 0, 8);
	record.size = roundup(end - start, 8);
	record.start_ns += feed->origin_ns;
	record.end_ns += feed->origin_ns;
	memcpy(start, &record, sizeof(record));
	feed->backlog.size += record.size;
	return true;
}

static const struct name no_name;

static void report_drops(struct lttng_feed *feed)
{
	struct lttng_record record = {.kind = LTTNG_LOST, .number = (int64_t)feed->unreported};

	if (feed->unreported && put(feed, record, &no_name))
		feed->unreported = 0;
}

static void add(struct lttng_feed *feed, struct lttng_record record, const struct name *name)
{
	if (feed->pipe < 0)
		return;
	if (feed->backlog.size < BACKLOG_BYTES) {
		report_drops(feed);
		if (put(feed, record, name))
			return;
	}
	feed->unreported++;
	if (!feed->has_dropped)
		feed->say("LTTng is not keeping up; its evtap:lost events count the events that it "
			  "misses");
	feed->has_dropped = true;
}

static void add_span(struct lttng_feed *feed, const struct span_view *span,
		     struct lttng_record record)
{
	record.native = span->thread.native;
	record.thread = span->thread.is_unknown ? 0 : span->thread.id;
	record.start_ns = span->start_ns;
	record.number = (int64_t)span->subscript;
	add(feed, record, span->label);
}

static void on_span_opened(void *feed, uint64_t now_ns UNUSED, const struct span_view *span)
{
	add_span(feed, span, (struct lttng_record){.kind = LTTNG_SPAN_BEGIN});
}

static void on_span_ended(void *feed, uint64_t now_ns, const struct span_view *span,
			  enum span_end end)
{
	add_span(feed, span,
		 (struct lttng_record){.kind = LTTNG_SPAN_END, .ending = end, .end_ns = now_ns});
}

static void on_pause_changed(void *feed, uint64_t now_ns, const struct pause_view *pause)
{
	struct lttng_record record = {
		.kind = LTTNG_GC_PAUSE, .start_ns = pause->requested_ns, .end_ns = now_ns};

	if (pause->end_ns != TIME_NEVER)
		add(feed, record, &no_name);
}

static void on_marked(void *feed, uint64_t now_ns, const struct name *name)
{
	add(feed, (struct lttng_record){.kind = LTTNG_MARK, .start_ns = now_ns}, name);
}

struct observer lttng_feed_observer(struct lttng_feed *feed)
{
	if (!feed)
		return (struct observer){0};
	return (struct observer){
		.context = feed,
		.span_opened = on_span_opened,
		.span_ended = on_span_ended,
		.pause_changed = on_pause_changed,
		.marked = on_marked,
	};
}

static void hang_up(struct lttng_feed *feed)
{
	if (feed->pipe >= 0)
		close(feed->pipe);
	feed->pipe = -1;
	feed->sent = 0;
	buffer_finish(&feed->backlog);
}

static void lose_module(struct lttng_feed *feed)
{
	feed->say("nothing more goes to LTTng: " LTTNG_MODULE_NAME " has ended");
	hang_up(feed);
}

bool lttng_feed_flush(struct lttng_feed *feed)
{
	if (!feed || !feed->backlog.size)
		return false;

	struct buffer *backlog = &feed->backlog;
	ssize_t written =
		write(feed->pipe, backlog->bytes + feed->sent, backlog->size - feed->sent);

	if (written < 0 && errno != EAGAIN) {
		lose_module(feed);
		return false;
	}
	feed->sent += MAX(written, 0);
	if (feed->sent >= backlog->size / 2) {
		buffer_drop_front(backlog, feed->sent);
		feed->sent = 0;
		report_drops(feed);
	}
	return backlog->size;
}

void lttng_feed_end(struct lttng_feed *feed)
{
	if (!feed || feed->pipe < 0)
		return;

	uint64_t deadline_ns = clock_now_ns() + LAST_WAIT_NS;
	int unread;

	report_drops(feed);
	put(feed, (struct lttng_record){.kind = LTTNG_LAST}, &no_name);
	while (lttng_feed_flush(feed)) {
		if (clock_now_ns() > deadline_ns ||
		    poll(&(struct pollfd){feed->pipe, POLLOUT}, 1, STALL_MS) <= 0) {
			feed->say("LTTng is not keeping up, and misses the last events");
			hang_up(feed);
		}
	}
	/* The module closes its end after the last, so a script can stop its session at once. */
	if (feed->pipe >= 0 && poll(&(struct pollfd){feed->pipe}, 1, STALL_MS) > 0 &&
	    !ioctl(feed->pipe, FIONREAD, &unread) && unread)
		lose_module(feed);
	hang_up(feed);
}

void lttng_feed_destroy(struct lttng_feed *feed)
{
	if (feed)
		hang_up(feed);
	free(feed);
}
