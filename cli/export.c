#include <stdlib.h>
#include <string.h>

#include "base/parse.h"
#include "cli/command.h"
#include "cli/export/follower.h"
#include "cli/target/merged.h"

#define DEFAULT_SHARE "1%"
#define DEFAULT_RETRY_NS (60 * NS_PER_S)
#define DEFAULT_REQUEST_BYTES (512 << 10)
#define REQUEST_BYTES_LEAST (16 << 10)
#define REQUEST_BYTES_MAX (4 << 20)
#define REFRESH_NS NS_PER_S

enum {
	OPTION_OTLP,
	OPTION_SHARE,
	OPTION_SAMPLED,
	OPTION_SLOW,
	OPTION_ROOT,
	OPTION_CHILDREN,
	OPTION_FOR,
	OPTION_BATCH,
	OPTION_RETRY,
};

struct export_job {
	struct traces_opts opts;
	struct group *group;
	struct buffer followers; /* of struct follower *: one for each of the first members */
	int status;
};

static atomic_bool stopping;
static struct bell wake;
static struct sender *_Atomic hurried;

static void on_interrupt(int number UNUSED)
{
	struct sender *sender = hurried;

	stopping = true;
	if (sender)
		sender_hurry(sender);
	bell_ring(&wake);
}

static void note_status(struct export_job *job, int status)
{
	if (status && job->status != STATUS_FAILED)
		job->status = status;
}

/*
 * Returns how many are still at work. A process that goes on after its events have ended may have
 * called exec: once it has left the group, a refresh can find it again.
 */
static size_t reap(struct export_job *job, bool *reads_log)
{
	struct follower **all = BUFFER_ITEMS(&job->followers, struct follower *);
	size_t kept = 0, working = 0;

	buffer_for_each (struct follower *, each, &job->followers) {
		struct follower *follower = *each;
		const bool has_ended = follower->has_ended;

		if (has_ended) {
			thread_join(&follower->thread);
			note_status(job, follower->status);
		}
		if (has_ended && (!follower->status || follower->member->ended)) {
			group_remove(job->group, kept);
			free(follower);
			continue;
		}
		all[kept++] = follower;
		working += !has_ended;
		*reads_log |= !has_ended && follower->member->target->input;
	}
	job->followers.size = kept * sizeof(struct follower *);
	return working;
}

/* Saved logs are read one at a time. Returns how many it has started. */
static size_t start_new(struct export_job *job, bool reads_log)
{
	size_t started = 0;

	for (size_t i = BUFFER_COUNT(&job->followers, struct follower *);
	     !stopping && i < group_count(job->group); i++, started++) {
		struct group_member *member = group_at(job->group, i);

		if (member->target->input && reads_log)
			break;
		reads_log |= member->target->input != NULL;

		struct follower *follower = malloc(sizeof(*follower));

		if (!follower ||
		    !buffer_append(&job->followers, &follower, sizeof(struct follower *))) {
			free(follower);
			note_status(job, complain("out of memory"));
			break;
		}
		*follower = (struct follower){member, job->opts, &stopping, &wake};
		if (follower_start(follower)) {
			follower->status = STATUS_FAILED;
			follower->has_ended = true;
		}
	}
	return started;
}

static void follow_all(struct export_job *job, uint64_t end_ns)
{
	if (!group_count(job->group))
		complain("no traced process matches yet; waiting for one to start");
	for (uint64_t refresh_ns = clock_now_ns() + REFRESH_NS;;) {
		bool reads_log = false;
		size_t working = reap(job, &reads_log);

		if (clock_now_ns() >= end_ns) {
			stopping = true;
			end_ns = TIME_NEVER;
		}
		if (clock_now_ns() >= refresh_ns) {
			if (!stopping)
				group_refresh(job->group);
			sender_report_drops(job->opts.sender);
			refresh_ns = clock_now_ns() + REFRESH_NS;
		}
		working += start_new(job, reads_log);
		if (!working && (stopping || !group_may_grow(job->group)))
			break;
		bell_wait(&wake, min_u64(refresh_ns, end_ns));
	}
	buffer_for_each (struct follower *, follower, &job->followers)
		free(*follower);
	buffer_finish(&job->followers);
}

static int read_rules(const struct invocation *invocation, struct trace_rules *rules)
{
	const uint64_t all = UINT64_C(1) << SHARE_BITS;
	const char *text = invocation->options[OPTION_SHARE] ?: DEFAULT_SHARE;
	char *end;
	const double number = strtod(text, &end), share = *end == '%' ? number / 100 : number;

	if (end == text || end[*end == '%'] || !(share >= 0 && share <= 1))
		return invocation_refuse(invocation, OPTION_SHARE, "0%% to 100%%, or 0 to 1");
	*rules = (struct trace_rules){
		.slow_ns = SLOW_DEFAULT_NS,
		.threshold = all - (uint64_t)(share * (double)all),
		.follows_callers = invocation->options[OPTION_SAMPLED],
		.root = invocation->options[OPTION_ROOT],
	};
	return input_read_slow(&rules->slow_ns)
		       ?: invocation_duration(invocation, OPTION_SLOW, &rules->slow_ns);
}

static int read_sending(const struct invocation *invocation, struct sender_opts *opts)
{
	const char *text = invocation->options[OPTION_BATCH];
	uint64_t bytes = DEFAULT_REQUEST_BYTES;

	if (text &&
	    (parse_size(text, &bytes) || bytes < REQUEST_BYTES_LEAST || bytes > REQUEST_BYTES_MAX))
		return invocation_refuse(invocation, OPTION_BATCH, "a size from 16k to 4M");
	opts->request_bytes = bytes;
	opts->retry_ns = DEFAULT_RETRY_NS;
	return invocation_duration(invocation, OPTION_RETRY, &opts->retry_ns);
}

static int open_targets(const struct invocation *invocation, struct group **group)
{
	const struct group_opts opts = {invocation->options[OPTION_CHILDREN], .patient = true};
	const int status =
		group_open(invocation->operands, invocation->operand_count, &opts, group);

	for (size_t i = 0; !status && invocation->options[OPTION_FOR] && i < group_count(*group);
	     i++) {
		const struct target *target = group_at(*group, i)->target;

		if (target->input)
			return complain_of_usage(
				NULL, "--for needs a running process, and %s is a saved log",
				target->name);
	}
	return status;
}

static int export_run(const struct invocation *invocation)
{
	struct otel_settings settings = {0};
	struct trace_rules rules;
	struct sender_opts sending = {&settings};
	struct export_job job = {{&rules, &settings}};
	uint64_t length_ns = 0;
	int status = read_rules(invocation, &rules) ?: read_sending(invocation, &sending);

	status = status ?: invocation_duration(invocation, OPTION_FOR, &length_ns);
	status = status ?: otel_settings_init(&settings, invocation->options[OPTION_OTLP]);
	status = status ?: sender_create(&sending, &job.opts.sender);
	status = status ?: open_targets(invocation, &job.group);
	if (!status) {
		hurried = job.opts.sender;
		catch_interruptions(on_interrupt);
		follow_all(&job, length_ns ? clock_now_ns() + length_ns : TIME_NEVER);
		note_status(&job, group_left_any_out(job.group) ? STATUS_PARTIAL : STATUS_DONE);
		note_status(&job, sender_close(job.opts.sender));
		hurried = NULL;
	}
	group_destroy(job.group);
	sender_destroy(job.opts.sender);
	otel_settings_finish(&settings);
	return status ?: job.status;
}

const struct command export_command = {
	.name = "export",
	.summary = "send slow and failed requests to an OpenTelemetry receiver",
	.synopsis = "TARGET... --otlp URL [OPTIONS]",
	.details = "Sends traces over OTLP/HTTP: every request or outermost span that was slow or "
		   "failed, and a share of the others. A trace has the inner spans, the "
		   "attributes, the time spent running and waiting, and the top functions.\n\n"
		   "The command runs until the targets end, the time of --for has passed, or you "
		   "press Ctrl-C. It waits for a name: or unit: target that is not running yet. It "
		   "reads the standard variables OTEL_EXPORTER_OTLP_*, OTEL_SERVICE_NAME and "
		   "OTEL_RESOURCE_ATTRIBUTES.\n\n" TARGET_HELP,
	.examples = "  evtap export name:nginx --otlp http://localhost:4318\n"
		    "  evtap export incident.eventlog --otlp http://localhost:4318 --share 100%\n",
	.options[OPTION_OTLP] = {"otlp",
				 "the receiver's URL; evtap adds /v1/traces to it (default: "
				 "OTEL_EXPORTER_OTLP_ENDPOINT)",
				 "URL"},
	.options[OPTION_SHARE] = {"share",
				  "send this share of the requests that were neither slow nor "
				  "failed, such as 5% or 0.05 (default: " DEFAULT_SHARE ")",
				  "SHARE"},
	.options[OPTION_SAMPLED] =
		{"sampled",
		 "also send each request whose traceparent header says that the caller sampled it"},
	.options[OPTION_SLOW] = {"slow",
				 "count a request as slow if it takes at least TIME (default: "
				 "EVTAP_SLOW, or else 100ms)",
				 "TIME"},
	.options[OPTION_ROOT] = {"root",
				 "start a trace at each span with this name; use it when one span "
				 "lasts for the whole run",
				 "NAME"},
	.options[OPTION_CHILDREN] = CHILDREN_OPTION,
	.options[OPTION_FOR] = {"for", "export for TIME from now, then stop", "TIME"},
	.options[OPTION_BATCH] = {"batch",
				  "the largest HTTP request to send to the receiver, from 16k to "
				  "4M bytes (default: 512k)",
				  "SIZE"},
	.options[OPTION_RETRY] =
		{"retry-for",
		 "retry a failed HTTP request for TIME, then drop its spans (default: 60s)",
		 "TIME"},
	.required_operand = "TARGET",
	.max_operands = INT_MAX,
	.reveals = true,
	.probes = true,
	.run = export_run,
};
