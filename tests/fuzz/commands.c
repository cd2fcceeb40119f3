/* Targets that put a file before the commands. The input's first byte picks the command line. */
#include <getopt.h>
#include <string.h>

#include "cli/command.h"
#include "tests/fuzz/fuzz.h"

#define WORDS_MAX 24

struct line {
	const struct command *command;
	const char *words;
	enum output_kind output;
};

static const struct line log_lines[] = {
	{&totals_command, "./in --all", OUTPUT_TEXT},
	{&totals_command, "./in --json", OUTPUT_JSON},
	{&totals_command, "./in --by detail --verbose", OUTPUT_TEXT},
	{&totals_command, "./in --by module", OUTPUT_TEXT},
	{&totals_command, "./in --payers a", OUTPUT_TEXT},
	{&totals_command, "./in --json --last 1ms", OUTPUT_JSON},
	{&totals_command, "./in ./in --json", OUTPUT_JSON},
	{&snapshot_command, "./in", OUTPUT_TEXT},
	{&snapshot_command, "./in ./in --from 20ns", OUTPUT_TEXT},
	{&report_command, "./in --buckets 20", OUTPUT_TEXT},
	{&report_command, "./in --buckets 7 --window a --by-label --uncovered", OUTPUT_TEXT},
	{&report_command, "./in --html -o -", OUTPUT_TEXT},
	{&report_command, "./in --html -o - --from 20ns --to 1s --include-trace-events",
	 OUTPUT_TEXT},
	{&report_command, "./in --json -o -", OUTPUT_JSON},
	{&report_command, "./in --chrome -o -", OUTPUT_JSON},
	{&dump_command, "./in --header", OUTPUT_TEXT},
	{&dump_command, "./in --thread 1,2 --last 1s", OUTPUT_TEXT},
	{&check_command, "./in", OUTPUT_TEXT},
	{&record_command, "./in -o -", OUTPUT_BYTES},
	{&record_command, "./in -o - --from 20ns", OUTPUT_BYTES},
	{&diff_command, "./in ./in", OUTPUT_TEXT},
};

static const struct line heap_lines[] = {
	{&totals_command, "./in", OUTPUT_TEXT},
	{&totals_command, "./in --json", OUTPUT_JSON},
	{&report_command, "./in --json -o -", OUTPUT_JSON},
	{&report_command, "./in --html -o -", OUTPUT_TEXT},
	{&snapshot_command, "./in", OUTPUT_TEXT},
};

static const struct line profile_lines[] = {
	{&profile_command, "./in --all", OUTPUT_TEXT},
	{&profile_command, "./in ./in --json", OUTPUT_JSON},
	{&profile_command, "./in --folded --span a", OUTPUT_TEXT},
	{&profile_command, "./in --pprof", OUTPUT_BYTES},
	{&profile_command, "./in --speedscope", OUTPUT_JSON},
	{&totals_command, "./in --json", OUTPUT_JSON},
	{&report_command, "./in --html -o -", OUTPUT_TEXT},
};

static const struct line totals_lines[] = {
	{&diff_command, "./in ./plain --fail-over 5%", OUTPUT_TEXT},
	{&diff_command, "./plain ./in --json --per a", OUTPUT_JSON},
	{&diff_command, "./in ./in --per a --fail-over 0%", OUTPUT_TEXT},
};

static const struct line script_line = {
	&report_command, "./plain --buckets 5 --script-totals in --script-timed in", OUTPUT_TEXT};

static void save(const char *path, const void *bytes, size_t size)
{
	FILE *file = fopen(path, "w");

	REQUIRE(file && (!size || fwrite(bytes, size, 1, file)) && !fclose(file));
}

static void save_cooked(const char *path, struct fuzz_input recipe)
{
	struct buffer log = {0};

	recipe_cook(recipe, &log);
	save(path, log.bytes, log.size);
	buffer_finish(&log);
}

/* Thread 1 is labelled, runs, and has spans a, b and "1 a". */
static void save_plain_log(void)
{
	static const uint8_t recipe[] = {1, 0, 1, 1, 10, 0, 1, 1, 8, 2, 0, 1, 1, 0, 0, 1, 0, 0, 0,
					 1, 2, 0, 0, 1,  3, 0, 0, 1, 1, 0, 0, 1, 4, 0, 0, 1, 5};

	save_cooked("plain", (struct fuzz_input){recipe, sizeof(recipe)});
}

static void run(const struct line *line)
{
	char *text = strdup(line->words), *rest = text, *words[WORDS_MAX] = {"command"};
	int count = 1;

	while (rest)
		words[count++] = strsep(&rest, " ");
	optind = 0;

	int status = command_run(line->command, count, words);

	REQUIRE(status >= STATUS_DONE && status <= STATUS_OVER);
	fuzz_check_output(line->output);
	free(text);
}

static void run_on_file(struct fuzz_input input, const struct line *lines, size_t count)
{
	const struct line *line = &lines[fuzz_byte(&input) % count];

	save("in", input.at, input.size);
	run(line);
}

void fuzz_eventlog(struct fuzz_input input)
{
	run_on_file(input, log_lines, ARRAY_SIZE(log_lines));
}

void fuzz_events(struct fuzz_input input)
{
	const struct line *line = &log_lines[fuzz_byte(&input) % ARRAY_SIZE(log_lines)];

	save_cooked("in", input);
	run(line);
}

/* The commands tell a file's kind by its bytes, so these differ only in their seeds. */
void fuzz_chrome(struct fuzz_input input) __attribute__((alias("fuzz_eventlog")));
void fuzz_ninja(struct fuzz_input input) __attribute__((alias("fuzz_eventlog")));
void fuzz_compressed(struct fuzz_input input) __attribute__((alias("fuzz_eventlog")));
void fuzz_dialects(struct fuzz_input input) __attribute__((alias("fuzz_eventlog")));

void fuzz_hp(struct fuzz_input input)
{
	run_on_file(input, heap_lines, ARRAY_SIZE(heap_lines));
}

void fuzz_pj(struct fuzz_input input)
{
	run_on_file(input, profile_lines, ARRAY_SIZE(profile_lines));
}

/* Its seeds are eventlogs. */
void fuzz_samples(struct fuzz_input input)
{
	fuzz_pj(input);
}

void fuzz_totals(struct fuzz_input input)
{
	save_plain_log();
	run_on_file(input, totals_lines, ARRAY_SIZE(totals_lines));
}

void fuzz_script(struct fuzz_input input)
{
	save_plain_log();
	run_on_file(input, &script_line, 1);
}
