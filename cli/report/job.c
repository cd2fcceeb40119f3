#include "cli/report/job.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/input/progress.h"
#include "cli/report/files.h"
#include "report/timed/picture.h"
#include "report/timed/tables.h"

#define COMPLAINED 1 /* a failure that has been reported; others are negative errnos */
#define MANY_CELLS 50000000
#define PARTIAL (SNAPSHOT_CUT | SNAPSHOT_DAMAGED)

struct work {
	struct job *job;
	struct watcher *watcher;
	int result;
	size_t number; /* of the next window */
};

static const char *base_name(const struct job *job)
{
	const char *slash = strrchr(job->input.name, '/');

	return slash ? slash + 1 : job->input.name;
}

static void name_file(const struct work *work, enum report_file file, char name[PATH_MAX])
{
	static const char *const endings[] = {"totals.txt", "timed.svg", "timed.txt"};
	char real[PATH_MAX];
	const char *base = basename(input_own_name(&work->job->input, real));
	const char *dot = strrchr(base, '.');
	int stem = (int)(dot ? (size_t)(dot - base) : strlen(base));

	if (work->job->watching.window)
		snprintf(name, PATH_MAX, "%.*s.%zu.%s", stem, base, work->number, endings[file]);
	else
		snprintf(name, PATH_MAX, "%.*s.%s", stem, base, endings[file]);
}

static int write_picture(FILE *out, const struct work *work, struct selection *selection)
{
	const struct job *job = work->job;
	const struct activity *activity = selection->activity;
	const struct run_view run = analyzer_run(activity->analyzer);
	char window[256] = "", subtitle[512];
	struct chart chart = {base_name(job), subtitle, .style = job->style,
			      .unix_ns_at_zero = run.unix_ns_at_zero,
			      .footnote = "Haskell spans leave out the time stopped for GC."};

	if (job->watching.window)
		snprintf(window, sizeof(window), ", window %zu of %s", work->number,
			 job->watching.window);
	snprintf(subtitle, sizeof(subtitle), "%s in %s buckets%s",
		 units_duration(activity->axis.end_ns - activity->axis.start_ns).text,
		 units_exact(activity->axis.count).text, window);
	if (run.flags & PARTIAL)
		chart_add(&chart,
			  &(struct chart_row){CHART_WARNING,
					      "Incomplete: the log is cut short or damaged, and "
					      "this covers only what could be read"});
	else if (run.whole_since_ns)
		chart_add(&chart,
			  &(struct chart_row){CHART_WARNING, "The recording lacks some events"});
	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n", out);
	return picture_write(out, selection, &chart, job->most_rows);
}

static void warn_about_size(const struct selection *selection, const char *name)
{
	uint64_t rows = 0;

	for (size_t i = 0; i < selection->count; i++)
		rows += selection->choices[i].step->kind == STEP_ALL
				? selection->choices[i].sum.count
				: 0;
	if (rows * selection->activity->axis.count > MANY_CELLS)
		complain("%s will have %s rows, and take about %s; to make it smaller, use "
			 "--by-label, a script with `sum`, or fewer --buckets",
			 name, units_exact(rows).text,
			 units_bytes(rows * selection->activity->axis.count * strlen(" 0.00") / 2)
				 .text);
}

static int write_file(const struct work *work, struct selection *selection, enum report_file file)
{
	const char *script = selection->script->path;
	char name[PATH_MAX];
	FILE *out = temporary_open(".", &work->job->input);
	int err = 0, write_err = out ? 0 : -errno;

	name_file(work, file, name);
	if (out && file == FILE_TOTALS) {
		err = table_write_totals(out, selection);
	} else if (out && file == FILE_PICTURE) {
		err = write_picture(out, work, selection);
	} else if (out) {
		warn_about_size(selection, name);
		err = table_write_timed(out, selection, work->job->watching.adds_overlaps);
	}
	if (out)
		write_err = temporary_close(out, err ? NULL : name);
	if (write_err)
		complain("cannot write %s: %s", name, strerror(-write_err));
	if (err || write_err)
		return write_err ? COMPLAINED : err;
	fputs("Generated ", stdout);
	text_write(stdout, name, TEXT_TERMINAL);
	fputs(" using ", stdout);
	text_write(stdout, script ? script : "default script", TEXT_TERMINAL);
	putchar('\n');
	return 0;
}

/* Writes the wanted files from `first` to `last`, which share a script. */
static int write_files(const struct work *work, struct activity *activity, enum report_file first,
		       enum report_file last)
{
	const struct job *job = work->job;
	bool timed = first != FILE_TOTALS;
	struct selection selection;

	if (!job->wanted[first] && !job->wanted[last])
		return 0;

	int result = selection_init(&selection, timed ? &job->timed_script : &job->totals_script,
				    activity, timed);

	for (enum report_file file = first; file <= last && !result; file++)
		result = job->wanted[file] ? write_file(work, &selection, file) : 0;
	selection_finish(&selection);
	return result;
}

static int take_activity(void *context, struct activity *activity)
{
	struct work *work = context;
	int result = write_files(work, activity, FILE_TOTALS, FILE_TOTALS);

	if (!result)
		result = write_files(work, activity, FILE_PICTURE, FILE_TIMED);
	work->number++;
	return result;
}

static int feed(void *context, const struct event_batch *batch)
{
	struct work *work = context;

	work->result = watcher_feed(work->watcher, batch);
	return work->result || analyzer_is_done(watcher_results(work->watcher)->analyzer);
}

static int watch(struct work *work, const struct watcher_opts *opts)
{
	work->result = watcher_create(opts, &work->watcher);

	int status = work->result ? STATUS_DONE : input_read(&work->job->input, false, feed, work);

	if (!status && !work->result)
		work->result = watcher_end(work->watcher);
	if (work->result < 0)
		complain("cannot make the reports: %s%s", strerror(-work->result),
			 work->result == -ENOMEM
				 ? ""
				 : "; set TMPDIR to another folder for temporary files");
	return work->result ? STATUS_FAILED : status;
}

/* The size of a bucket follows from where an activity ends, so that must be known first. */
static int find_ends(struct job *job, struct buffer *ends)
{
	struct work work = {job};
	struct input_survey survey;
	int status;

	if (job->watching.window) {
		status = watch(&work, &job->watching);
		if (!status && watcher_results(work.watcher)->ends.size)
			buffer_append(ends, watcher_results(work.watcher)->ends.bytes,
				      watcher_results(work.watcher)->ends.size);
		watcher_destroy(work.watcher);
	} else {
		status = input_survey(&job->input, &survey);
		if (job->watching.to_ns)
			survey.last_ns = min_u64(survey.last_ns, job->watching.to_ns);
		buffer_append(ends, &survey.last_ns, sizeof(survey.last_ns));
	}
	return ends->failed ? complain("out of memory") : status;
}

static void warn_about_unmatched(const struct unmatched *unmatched, const char *what)
{
	uint64_t rest = unmatched->count;

	for (size_t i = 0; i < UNMATCHED_NAMED && unmatched->named[i].label; i++) {
		struct strview label = unmatched->named[i].label->text;

		complain("warning: %s: '%.*s' (%s)", what, (int)min_u64(label.size, 200),
			 label.bytes, units_exact(unmatched->named[i].count).text);
		rest -= unmatched->named[i].count;
	}
	if (rest)
		complain("warning: %s: other labels (%s)", what, units_exact(rest).text);
}

static int report_faults(const struct job *job, const struct watcher_results *results)
{
	struct analyzer *analyzer = results->analyzer;
	const struct run_view run = analyzer_run(analyzer);
	struct snapshot *snapshot = NULL;

	warn_about_unmatched(&results->stray_stops, "stopped with no start");
	warn_about_unmatched(&results->open_spans, "never stopped, so counted to the end");
	warn_about_unmatched(&results->abandoned_spans, "abandoned, as no stop was found");
	if (results->ended_in_gc)
		complain("warning: the log ends during a GC, which is counted to the end");
	if (analyzer_folded_label(analyzer))
		complain("warning: there are too many labels, so the later ones are added up as "
			 "'(other names)'");
	if (!results->has_events)
		complain("warning: %s has no events", job->input.name);
	if (!results->ends.size)
		complain("warning: no span '%s' was found, so there is no window to report",
			 job->watching.window);
	/* A whole snapshot can be large, and only damage needs one to be described. */
	if (!(run.flags & SNAPSHOT_DAMAGED))
		return input_judge(job->input.name, &(struct snapshot){.flags = run.flags});

	int status = analyzer_snapshot(analyzer, SCOPE_TOTALS, &snapshot)
			     ? complain("out of memory")
			     : input_judge(job->input.name, snapshot);

	free(snapshot);
	return status;
}

static bool scripts_have(const struct job *job, enum term_kind kind)
{
	return script_has_term(&job->totals_script, kind) ||
	       script_has_term(&job->timed_script, kind);
}

int job_run(struct job *job)
{
	bool timed = job->wanted[FILE_PICTURE] || job->wanted[FILE_TIMED];
	struct watcher_opts opts = job->watching;
	struct work work = {job};
	struct buffer ends = {0};
	int status = timed ? find_ends(job, &ends) : STATUS_DONE;

	opts.buckets = timed ? opts.buckets : 0;
	opts.ends = BUFFER_ITEMS(&ends, uint64_t);
	opts.end_count = BUFFER_COUNT(&ends, uint64_t);
	opts.wants_uncovered = scripts_have(job, TERM_UNCOVERED);
	opts.wants_finalizers = job->totals_script.hides_runtime || scripts_have(job, TERM_RUNTIME);
	opts.take = take_activity;
	opts.context = &work;
	if (opts.window && isatty(STDOUT_FILENO))
		progress_silence(); /* the files' names come as the log is read */
	if (!status)
		status = watch(&work, &opts);
	if (!status)
		status = finish_output(0);
	if (!status)
		status = report_faults(job, watcher_results(work.watcher));
	watcher_destroy(work.watcher);
	buffer_finish(&ends);
	return status;
}
