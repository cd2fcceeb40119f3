#include "collector/probes/kernel.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/names.h"
#include "collector/probes/libraries.h"

#define KERNEL_TYPES "/sys/kernel/btf/vmlinux"
#define KERNEL_ENOTSUPP 524

#define PRIVILEGES "root, or the capabilities CAP_BPF, CAP_PERFMON and CAP_SYS_PTRACE"

static _Alignas(8) const uint8_t probe_object[] = {
#include "collector/probes/kernel_object.h"
};

struct kernel {
	struct bpf_object *object;
	struct buffer tracepoints; /* of descriptors */
	struct uprobe_program probe;
	int globals_fd;

	/* The ring is mapped twice in a row, so no record wraps. */
	size_t page_size, ring_size;
	_Atomic uint64_t *consumed, *produced;
};

void kernel_destroy(struct kernel *kernel)
{
	if (!kernel)
		return;
	for (size_t i = 0; i < BUFFER_COUNT(&kernel->tracepoints, int); i++)
		close(BUFFER_ITEMS(&kernel->tracepoints, int)[i]);
	buffer_finish(&kernel->tracepoints);
	if (kernel->consumed)
		munmap(kernel->consumed, kernel->page_size);
	if (kernel->produced)
		munmap(kernel->produced, kernel->page_size + 2 * kernel->ring_size);
	libbpf.bpf_object__close(kernel->object);
	free(kernel);
}

int kernel_map_fd(const struct kernel *kernel, const char *name)
{
	return libbpf.bpf_object__find_map_fd_by_name(kernel->object, name);
}

struct probe_globals kernel_globals(const struct kernel *kernel)
{
	struct probe_globals globals = {0};

	libbpf.bpf_map_lookup_elem(kernel->globals_fd, &(uint32_t){0}, &globals);
	return globals;
}

void kernel_follow_process(const struct kernel *kernel, pid_t pid)
{
	struct probe_globals globals = kernel_globals(kernel);

	globals.process = pid;
	libbpf.bpf_map_update_elem(kernel->globals_fd, &(uint32_t){0}, &globals, BPF_ANY);
}

int kernel_set_plans(const struct kernel *kernel, const struct buffer *plans)
{
	const int fd = kernel_map_fd(kernel, "plans");
	uint32_t number = 0;
	int err = 0;

	buffer_for_each (const struct probe_plan, plan, plans) {
		number++;
		err = err ? err : libbpf.bpf_map_update_elem(fd, &number, plan, BPF_ANY);
	}
	return err;
}

static int map_ring(struct kernel *kernel)
{
	const struct bpf_map *ring = libbpf.bpf_object__find_map_by_name(kernel->object, "records");
	size_t page = kernel->page_size = getpagesize();
	void *mapped =
		mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, libbpf.bpf_map__fd(ring), 0);

	if (mapped == MAP_FAILED)
		return -errno;
	kernel->consumed = mapped;
	kernel->ring_size = libbpf.bpf_map__max_entries(ring);
	mapped = mmap(NULL, page + 2 * kernel->ring_size, PROT_READ, MAP_SHARED,
		      libbpf.bpf_map__fd(ring), (off_t)page);
	if (mapped == MAP_FAILED)
		return -errno;
	kernel->produced = mapped;
	return 0;
}

static int load(struct kernel *kernel, bool follows_forks)
{
	struct bpf_object *object = kernel->object =
		libbpf.bpf_object__open_mem(probe_object, sizeof(probe_object), NULL);

	if (!object)
		return -errno;

	struct bpf_program *probe = libbpf.bpf_object__find_program_by_name(object, "on_probe"),
			   *program;
	struct bpf_program *finder =
		libbpf.bpf_object__find_program_by_name(object, "find_namespace");
	LIBBPF_OPTS(bpf_test_run_opts, run);

	libbpf.bpf_program__set_autoload(libbpf.bpf_object__find_program_by_name(object, "on_fork"),
					 follows_forks);

	int err = uprobes_prepare(probe, &kernel->probe);

	err = err ? err : libbpf.bpf_object__load(object);
	err = err ? err : libbpf.bpf_prog_test_run_opts(libbpf.bpf_program__fd(finder), &run);
	kernel->probe.fd = libbpf.bpf_program__fd(probe);
	kernel->globals_fd = kernel_map_fd(kernel, ".bss");
	for (program = NULL;
	     !err && (program = libbpf.bpf_object__next_program(object, program));) {
		const char *tracepoint = strchr(libbpf.bpf_program__section_name(program), '/');

		if (tracepoint && libbpf.bpf_program__autoload(program))
			err = links_add(&kernel->tracepoints,
					libbpf.bpf_raw_tracepoint_open(
						tracepoint + 1, libbpf.bpf_program__fd(program)));
	}
	return err ? err : map_ring(kernel);
}

int kernel_load(bool follows_forks, struct kernel **out, struct error *error)
{
	struct kernel *kernel = calloc(1, sizeof(*kernel));

	libbpf.libbpf_set_print(NULL);

	int err = kernel ? load(kernel, follows_forks) : -ENOMEM;

	if (!err) {
		*out = kernel;
		return 0;
	}
	kernel_destroy(kernel);
	if (err == -EPERM)
		return error_set(error, err,
				 "no permission to load BPF programs: probes need " PRIVILEGES);
	if (err != -ENOSYS && access(KERNEL_TYPES, R_OK))
		return error_set(error, err,
				 "probes need " KERNEL_TYPES
				 ": a kernel with CONFIG_DEBUG_INFO_BTF");
	return error_set(error, err,
			 "cannot load the BPF programs (%s): probes need Linux 5.15 or later, with "
			 "CONFIG_BPF_EVENTS and CONFIG_UPROBE_EVENTS",
			 strerror(-err));
}

int kernel_explain(pid_t pid, int err, struct error *error)
{
	if (err == -ESRCH)
		return error_set(error, err, "there is no process %d", pid);
	if (err == -KERNEL_ENOTSUPP)
		return error_set(error, err,
				 "cannot probe process %d: a function starts or ends with an "
				 "instruction that the kernel cannot probe",
				 pid);
	if (err == -EPERM || err == -EACCES)
		return error_set(error, err,
				 "no permission to probe process %d: that needs " PRIVILEGES
				 "; before Linux 6.10, also CAP_SYS_ADMIN",
				 pid);
	return error_set(error, err, "cannot probe process %d: %s%s", pid, strerror(-err),
			 err == -EINVAL || err == -EOPNOTSUPP
				 ? "; probes need Linux 5.15 or later, with CONFIG_UPROBE_EVENTS"
				 : "");
}

int kernel_attach(const struct kernel *kernel, const struct uprobe *uprobes, size_t count,
		  pid_t pid, struct buffer *links)
{
	return !count ? 0 : uprobes_attach(&kernel->probe, uprobes, count, pid, links);
}

bool kernel_forget_hits(struct kernel *kernel)
{
	int threads_fd = kernel_map_fd(kernel, "threads");
	uint32_t thread;

	while (!libbpf.bpf_map_get_next_key(threads_fd, NULL, &thread) &&
	       !libbpf.bpf_map_delete_elem(threads_fd, &thread))
		continue;

	uint64_t end = *kernel->produced;

	return atomic_exchange(kernel->consumed, end) != end;
}

static void take_record(const uint8_t *bytes, struct buffer *records)
{
	struct probe_record *record = buffer_append(records, bytes, sizeof(*record));

	if (!record || probe_kind_of(record->cookie) != PROBE_VALUE)
		return;

	const struct strview text = {(const char *)bytes + sizeof(*record), record->number};

	record->text = record->form >= PROBE_VALUE_TEXT ? (char *)strview_copy(text).bytes : NULL;
}

/* libbpf's reader cannot tell an empty ring from a half-written record, and a watermark must. */
bool kernel_take_records(struct kernel *kernel, struct buffer *records)
{
	const uint8_t *ring = (const uint8_t *)kernel->produced + kernel->page_size;
	uint64_t at = atomic_load_explicit(kernel->consumed, memory_order_relaxed);
	/* Pairs with the kernel's release: each record below this has its header. */
	uint64_t end = atomic_load_explicit(kernel->produced, memory_order_acquire);

	while (at < end) {
		const uint8_t *header = ring + (at & (kernel->ring_size - 1));
		/* Pairs with the exchange that submits it: its fields are written. */
		const uint32_t size = atomic_load_explicit((const _Atomic uint32_t *)header,
							   memory_order_acquire);

		if (size & BPF_RINGBUF_BUSY_BIT)
			break;
		take_record(header + BPF_RINGBUF_HDR_SZ, records);
		at += BPF_RINGBUF_HDR_SZ + size; /* all our sizes are multiples of 8 */
	}
	/* Pairs with the kernel's acquire: it reuses no record before we have copied it. */
	atomic_store_explicit(kernel->consumed, at, memory_order_release);
	return at == end;
}
