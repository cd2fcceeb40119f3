/* A file or pipe that a command reads. Functions report their errors and return an exit status. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "analyzer/analyzer.h"
#include "cli/compression/unpack.h"
#include "cli/input/builds/lens.h"
#include "cli/input/sniff.h"

struct input {
	const char *name; /* for people; escape it */
	int fd;           /* a regular file: a pipe or a compressed file has been copied to one */
	uint64_t size;
	enum input_kind kind;
	dev_t device; /* of the original file; `fd` may be a converted copy */
	ino_t inode;
	mode_t mode; /* the original's permissions; 0 for a pipe or a process */
	gid_t group;
	struct unpack_fault fault;      /* input_read() gives it as a loss, after the last event */
	struct build_question question; /* if asked, input_analyze() sees only what answers it */
};

/* `path` may be "-", and must outlive the input. `kinds` is a mask of the accepted kinds. */
int input_open(const char *path, unsigned kinds, struct input *input);
void input_close(struct input *input);

/* The base name for output files, with no ".zst" or the like. A path such as "." is resolved. */
const char *input_own_name(const struct input *input, char real[PATH_MAX]);

/* The permissions for a file of `group` that let no one new read or write what the input holds. */
mode_t input_mode_for_group(const struct input *input, gid_t group);

/* Whether `path` is the file that is being read. */
bool input_is_at(const struct input *input, const char *path);

/* Sets its kind from its first bytes, and refuses any that is not among `kinds`. */
int input_check_kind(struct input *input, unsigned kinds, const char *head, size_t size);

/* Returns 0 to go on, more than that to stop early, or a negative errno. */
typedef int batch_taker(void *context, const struct event_batch *batch);

/* Reads the events from the start, in time order. Long work shows its progress on a terminal. */
int input_read(const struct input *input, bool with_offsets, batch_taker *take, void *context);

/* Runs an analyzer over all the events. The caller destroys `out`, even on failure. */
int input_analyze(const struct input *input, const struct analyzer_opts *opts,
		  struct analyzer **out);

/* What is known without reading the whole input. */
struct input_survey {
	uint64_t first_ns, last_ns; /* both 0 if there are no events */
	uint64_t unix_ns_at_zero;   /* or FIGURE_NONE */
};

int input_survey(const struct input *input, struct input_survey *survey);

/* Complains if the snapshot comes from an input that was cut or damaged. */
int input_judge(const char *name, const struct snapshot *snapshot);

/* Replaces a Chrome trace, or a folder of them, with an eventlog. Other files are left alone. */
int chrome_import(struct input *input);

/* Replaces a .ninja_log with a Chrome trace of its last build. */
int ninja_import(struct input *input);

/* Reads the output of `evtap totals --json`. A figure that the file lacks is FIGURE_NONE. */
int saved_totals_read(const struct input *input, struct snapshot **out);

/* The SLOW setting, which holds for saved logs too. Returns a status. */
int input_read_slow(uint64_t *slow_ns);
