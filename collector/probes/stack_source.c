/* Each CPU has a clock event, whatever runs there. So new threads need nothing done for them. */
#include "collector/probes/stack_source.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc.h"
#include "collector/probes/copied_stack.h"
#include "collector/probes/libraries.h"
#include "collector/probes/uprobes.h"
#include "collector/samples/samples.h"
#include "runtime/stacks/sampling.h"

#define POLL_DELAY_NS (10 * NS_PER_MS)
/* From a sample's time until it is in the ring, and to spare. */
#define COPYING_NS (5 * NS_PER_MS)
#define SAMPLES_AT_ONCE 4096

static _Alignas(8) const uint8_t copier_object[] = {
#include "collector/probes/stack_copier_object.h"
};

struct stack_source {
	struct source source;
	struct process process;
	struct bpf_object *object;
	struct ring_buffer *ring;
	struct buffer clocks; /* of descriptors */
	int globals_fd, err;
	bool is_sampling;
	uint64_t period_ns;

	struct stream *stream;
	uint64_t origin_ns, latest_ns, exec_count;
	uint32_t lost, quota;
	struct code_library library;
	struct unwind_tables tables;
	struct stack_samples samples;
	struct copied_stacks stacks;
};

static int open_memory(const struct stack_source *self)
{
	return open(proc_path(self->process.pid, "mem").text, O_RDONLY | O_CLOEXEC);
}

static void follow_exec(struct stack_source *self)
{
	stack_samples_on_exec(&self->samples);
	if (self->stacks.memory_fd >= 0)
		close(self->stacks.memory_fd);
	self->stacks.memory_fd = open_memory(self);
	memset(self->stacks.cache, 0, sizeof(self->stacks.cache));
}

static void move_to(struct stack_source *self, uint64_t time_ns)
{
	self->latest_ns = max_u64(self->latest_ns, time_ns - min_u64(time_ns, self->origin_ns));
}

/* A result below 0 makes libbpf stop for now. */
static int take_sample(void *context, void *bytes, size_t size UNUSED)
{
	struct stack_source *self = context;
	const struct copied_sample *sample = bytes;
	struct unwound_stack stack;

	if (sample->exec_count != self->exec_count)
		follow_exec(self);
	self->exec_count = sample->exec_count;

	struct stack_sample_fields fields = copied_stacks_walk(&self->stacks, sample, &stack);

	fields.cpu_ns = self->period_ns;
	move_to(self, sample->time_ns);
	self->err =
		stack_samples_add(&self->samples, self->stream, self->latest_ns, fields, &stack);
	return self->err || !--self->quota ? -EAGAIN : 0;
}

static int tell_losses(struct stack_source *self)
{
	struct copier_globals globals = {.lost = self->lost};

	libbpf.bpf_map_lookup_elem(self->globals_fd, &(uint32_t){0}, &globals);

	const uint32_t count = globals.lost - self->lost;

	self->lost = globals.lost;
	return count ? stream_add(self->stream, self->latest_ns,
				  PAYLOAD(lost, LOSS_RING_FULL, 0, count))
		     : 0;
}

static bool has_ended(const struct stack_source *self)
{
	struct process now = {self->process.pid};

	return process_read_stat(&now) || now.is_zombie || now.born_ns != self->process.born_ns;
}

static int stack_source_poll(struct source *source, struct source_poll *poll)
{
	struct stack_source *self = container_of(source, struct stack_source, source);

	if (!self->stream && merge_add_stream(poll->merge, NULL, CAP_NONE, &self->stream))
		return -ENOMEM;
	self->origin_ns = poll->origin_ns;
	self->quota = SAMPLES_AT_ONCE;
	poll->exhausted |= !self->stacks.has_log && has_ended(self);
	libbpf.ring_buffer__consume(self->ring);
	if (self->quota)
		move_to(self,
			poll->origin_ns + poll->now_ns - (self->is_sampling ? COPYING_NS : 0));
	poll->watermark_ns = min_u64(poll->watermark_ns, self->latest_ns);
	poll->poll_delay_ns = min_u64(poll->poll_delay_ns, self->quota ? POLL_DELAY_NS : 0);
	return self->err
		       ?: tell_losses(self)
		       ?: stack_samples_define(&self->samples, self->stream, self->latest_ns,
					       poll->last);
}

/* The period is a little odd, so that it does not keep step with the program's own timers. */
static void stack_source_retune(struct source *source, struct source_tuning tuning)
{
	struct stack_source *self = container_of(source, struct stack_source, source);
	const uint32_t rate = tuning.sample_rate - 1;

	self->is_sampling = !tuning.paused && rate && rate <= SAMPLE_RATE_MAX;
	if (self->is_sampling)
		self->period_ns = NS_PER_S / rate / 103 * 102;
	buffer_for_each (const int, fd, &self->clocks) {
		if (self->is_sampling)
			ioctl(*fd, PERF_EVENT_IOC_PERIOD, &self->period_ns);
		ioctl(*fd, self->is_sampling ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
	}
}

static void stack_source_destroy(struct source *source)
{
	struct stack_source *self = container_of(source, struct stack_source, source);

	buffer_for_each (const int, fd, &self->clocks)
		close(*fd);
	buffer_finish(&self->clocks);
	libbpf.ring_buffer__free(self->ring);
	libbpf.bpf_object__close(self->object);
	if (self->stacks.memory_fd >= 0)
		close(self->stacks.memory_fd);
	stack_samples_finish(&self->samples);
	unwind_tables_finish(&self->tables);
	code_library_finish(&self->library);
	free(self);
}

/* The last number of that line is its pid in its own namespace. */
static int name_process(const struct stack_source *self)
{
	static const char key[] = "\nNSpid:";
	struct copier_globals globals = {.pid = self->process.pid};
	struct buffer status = {0};
	struct stat namespace;

	if (stat(proc_path(self->process.pid, "ns/pid").text, &namespace))
		return -errno;

	const int err = file_read(proc_path(self->process.pid, "status").text, &status);
	char *at = err ? NULL : strstr((char *)status.bytes, key);

	for (at = at ? at + strlen(key) : NULL; at && *at == '\t';)
		globals.pid = strtoul(at + 1, &at, 10);
	buffer_finish(&status);
	globals.namespace_device = namespace.st_dev;
	globals.namespace_inode = namespace.st_ino;
	return err
		       ?: libbpf.bpf_map_update_elem(self->globals_fd, &(uint32_t){0}, &globals,
						     BPF_ANY);
}

static int open_clock(struct stack_source *self, int cpu)
{
	const struct perf_event_attr clock = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(clock),
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = NS_PER_S / SAMPLE_RATE_USUAL,
		.disabled = true,
		.exclude_idle = true,
	};
	const int program_fd = libbpf.bpf_program__fd(
		libbpf.bpf_object__find_program_by_name(self->object, "on_tick"));
	const int fd = (int)syscall(SYS_perf_event_open, &clock, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	const int err = links_add(&self->clocks, fd);

	if (err)
		return err == -ENODEV ? 0 : err; /* that CPU is offline */
	return ioctl(fd, PERF_EVENT_IOC_SET_BPF, program_fd) ? -errno : 0;
}

static int load(struct stack_source *self)
{
	const int cpus = libbpf.libbpf_num_possible_cpus();

	libbpf.libbpf_set_print(NULL);
	self->object = libbpf.bpf_object__open_mem(copier_object, sizeof(copier_object), NULL);
	if (!self->object)
		return -errno;

	int err = cpus < 0 ? cpus
			   : libbpf.bpf_map__set_max_entries(
				     libbpf.bpf_object__find_map_by_name(self->object, "drafts"),
				     cpus);

	err = err ?: libbpf.bpf_object__load(self->object);
	if (err)
		return err;
	self->globals_fd = libbpf.bpf_object__find_map_fd_by_name(self->object, ".bss");
	self->ring = libbpf.ring_buffer__new(
		libbpf.bpf_object__find_map_fd_by_name(self->object, "samples"), take_sample, self,
		NULL);
	err = self->ring ? name_process(self) : -errno;
	for (int cpu = 0; !err && cpu < cpus; cpu++)
		err = open_clock(self, cpu);
	return err;
}

static int explain(pid_t pid, int err, struct error *error)
{
	if (err == -ESRCH)
		return error_set(error, err, "there is no process %d", pid);
	if (err == -EPERM || err == -EACCES)
		return error_set(
			error, err,
			"no permission to sample process %d from outside: that needs root, or the "
			"capabilities CAP_BPF, CAP_PERFMON and CAP_SYS_PTRACE. Without them, "
			"restart it with 'evtap run --sample'",
			pid);
	return error_set(
		error, err,
		"cannot sample process %d from outside (%s): that needs Linux 5.15 or later, "
		"with CONFIG_BPF_EVENTS and CONFIG_DEBUG_INFO_BTF",
		pid, strerror(-err));
}

int stack_source_create(pid_t pid, bool has_log, struct source **out, struct error *error)
{
	if (libbpf_load(error) || cfi_load_library(error))
		return -ELIBACC;

	struct stack_source *self = calloc(1, sizeof(*self));

	if (!self)
		return error_set(error, -ENOMEM, "out of memory");
	self->source =
		(struct source){stack_source_poll, stack_source_destroy, stack_source_retune};
	self->process.pid = pid;
	self->library.may_load_libraries = true;
	stack_samples_init(&self->samples, &self->library, &self->tables, pid);
	self->stacks.unwinder = &self->samples.unwinder;
	self->stacks.has_log = has_log;
	self->stacks.memory_fd = open_memory(self);

	int err = self->stacks.memory_fd < 0 ? -errno : 0;

	err = process_read_stat(&self->process) ?: err ?: load(self);
	if (err) {
		stack_source_destroy(&self->source);
		return explain(pid, err, error);
	}
	*out = &self->source;
	return 0;
}
