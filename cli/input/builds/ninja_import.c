/* A .ninja_log is written out as a Chrome trace, and then read as any other. */
#include "cli/input/input.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/scratch.h"
#include "cli/command.h"
#include "cli/input/builds/ninja_log.h"
#include "report/json/writer.h"
#include "report/text/describe.h"

static void begin_event(struct json *json, const char *phase, const char *name, uint32_t lane)
{
	json_begin(json, NULL, "{");
	json_string(json, "ph", phase);
	json_string(json, "name", name);
	json_figure(json, "tid", lane);
}

static void name_lane(struct json *json, uint32_t lane)
{
	begin_event(json, "M", "thread_name", lane);
	json_begin(json, "args", "{");
	json_string(json, "name", phrase("lane %u", lane + 1).text);
	json_end(json, '}');
	json_end(json, '}');
}

static void write_step(struct json *json, const struct ninja_step *step, const char *output)
{
	const char *suffix = strrchr(basename(output), '.');
	char name[PATH_MAX + 160];

	snprintf(name, sizeof(name), "%s (and %u more)", output, step->output_count - 1);
	begin_event(json, "X", step->output_count > 1 ? name : output, step->lane);
	json_string(json, "cat", suffix ?: "");
	json_figure(json, "ts", step->start_ms * 1000);
	json_figure(json, "dur", (step->end_ms - step->start_ms) * 1000);
	json_end(json, '}');
}

/* Returns a descriptor or a negative errno. */
static int write_trace(const struct ninja_build *build)
{
	const int fd = scratch_open();
	FILE *out = fd < 0 ? NULL : fdopen(fd, "w");
	struct json json = {out, NULL, ""};
	uint32_t lanes = 0;

	if (!out)
		return fd < 0 ? fd : (close(fd), -ENOMEM);
	json_begin(&json, NULL, "[");
	buffer_for_each (struct ninja_step, step, &build->steps) {
		if (step->lane == lanes)
			name_lane(&json, lanes++);
		write_step(&json, step, (const char *)build->names.bytes + step->output);
	}
	json_end(&json, ']');

	const int kept = fflush(out) || ferror(out) ? -1 : dup(fd);
	const int result = kept < 0 ? -errno : kept;

	fclose(out);
	return result;
}

static int replace(struct input *input, const struct ninja_build *build)
{
	if (!build->steps.size)
		return complain("%s has no finished step", input->name);

	const int fd = write_trace(build);

	if (fd < 0)
		return complain(
			"cannot keep %s in a temporary file: %s; set TMPDIR to another folder",
			input->name, strerror(-fd));
	if (build->earlier_lines)
		complain("%s: reading only the last build, and skipping %llu earlier line%s",
			 input->name, (unsigned long long)build->earlier_lines,
			 build->earlier_lines == 1 ? "" : "s");
	close(input->fd);
	input->fd = fd;
	input->size = lseek(fd, 0, SEEK_END);
	input->kind = INPUT_CHROME;
	input->fault.is_cut |= build->is_cut;
	input->fault.damaged_bytes += build->bad_bytes;
	return STATUS_DONE;
}

int ninja_import(struct input *input)
{
	struct ninja_build build;
	const int err = ninja_log_read(input->fd, &build);
	const int status = err == -EPROTONOSUPPORT ? complain("%s is a ninja log of version %u, "
							      "and evtap reads versions 5 to 7",
							      input->name, build.version)
			   : err ? complain("cannot read %s: %s", input->name, strerror(-err))
				 : replace(input, &build);

	ninja_build_finish(&build);
	return status;
}
