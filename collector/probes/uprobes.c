#include "collector/probes/uprobes.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc.h"
#include "collector/probes/libraries.h"

#define PERF_TYPE_PATH "/sys/bus/event_source/devices/uprobe/type"
#define PERF_CONFIG_RETURN 1
#define PERF_CONFIG_SEMAPHORE_SHIFT 32

/* uprobe_multi came with Linux 6.6. The headers that we build with may be older. */
#define MULTI_ATTACH_TYPE 48
#define MULTI_RETURN 1

struct multi_request {
	uint32_t program_fd, target_fd, attach_type, link_flags;
	uint64_t path, offsets, semaphores, cookies;
	uint32_t count, flags, pid, unused;
};

static atomic_uint links_closing;

int links_add(struct buffer *links, int fd)
{
	if (fd < 0)
		return -errno;
	if (buffer_append(links, &fd, sizeof(fd)))
		return 0;
	close(fd);
	return -ENOMEM;
}

static void *close_link(void *fd)
{
	close((int)(intptr_t)fd);
	links_closing--;
	return NULL;
}

/* Each close waits tens of milliseconds for the kernel's readers, and many can wait together. */
void links_close(struct buffer *links)
{
	for (size_t i = 0; i < BUFFER_COUNT(links, int); i++) {
		/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		void *fd = (void *)(intptr_t)BUFFER_ITEMS(links, int)[i];
		pthread_t thread;

		links_closing++;
		if (pthread_create(&thread, NULL, close_link, fd))
			close_link(fd);
		else
			pthread_detach(thread);
	}
	buffer_finish(links);
}

void links_await_closed(void)
{
	while (links_closing)
		usleep(1000);
}

static int create_multi_link(struct multi_request request)
{
	request.attach_type = MULTI_ATTACH_TYPE;
	return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request));
}

/* The errno of a request to probe a folder, which always fails. */
static int multi_refusal(int program_fd, pid_t pid)
{
	uint64_t offset = 0;
	struct multi_request request = {program_fd, .path = (uintptr_t) "/",
					.offsets = (uintptr_t)&offset, .count = 1, .pid = pid};

	return create_multi_link(request) < 0 ? errno : 0;
}

/*
 * Only a kernel that has uprobe_multi gets as far as the path. Its first version probed one thread
 * in place of the whole process. The fix for that also made a negative pid invalid.
 */
static bool multi_works(void)
{
	const struct bpf_insn return_zero[] = {{BPF_ALU64 | BPF_MOV | BPF_K}, {BPF_JMP | BPF_EXIT}};
	LIBBPF_OPTS(bpf_prog_load_opts, opts, .expected_attach_type = MULTI_ATTACH_TYPE);
	int fd = libbpf.bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "", return_zero, 2, &opts);

	if (fd < 0)
		return false;

	bool works = multi_refusal(fd, 0) == EBADF && multi_refusal(fd, -1) == EINVAL;

	close(fd);
	return works;
}

int uprobes_prepare(struct bpf_program *program, struct uprobe_program *out)
{
	struct buffer text = {0};

	*out = (struct uprobe_program){-1, multi_works()};
	if (out->is_multi)
		return libbpf.bpf_program__set_expected_attach_type(program, MULTI_ATTACH_TYPE);

	int err = file_read(PERF_TYPE_PATH, &text);

	if (!err)
		out->perf_type = strtoul((const char *)text.bytes, NULL, 10);
	buffer_finish(&text);
	return err;
}

static struct proc_path path_of(const struct uprobe *uprobe)
{
	return proc_path(getpid(), "fd/%d", uprobe->file_fd);
}

/* The upper half of a cookie is the process that the uprobe is for. */
static uint64_t full_cookie(const struct uprobe *uprobe, pid_t pid)
{
	return (uint64_t)pid << 32 | uprobe->cookie;
}

/* The uprobes agree in `file_fd` and `on_return`. */
static int attach_multi(int program_fd, const struct uprobe *uprobes, size_t count, pid_t pid,
			struct buffer *links)
{
	const struct proc_path path = path_of(uprobes);
	uint64_t *offsets = calloc(3 * count, sizeof(*offsets));

	if (!offsets)
		return -ENOMEM;

	uint64_t *semaphores = offsets + count, *cookies = semaphores + count;
	struct multi_request request = {
		.program_fd = program_fd,
		.path = (uintptr_t)path.text,
		.offsets = (uintptr_t)offsets,
		.semaphores = (uintptr_t)semaphores,
		.cookies = (uintptr_t)cookies,
		.count = count,
		.flags = uprobes->on_return ? MULTI_RETURN : 0,
		.pid = pid,
	};

	for (size_t i = 0; i < count; i++) {
		offsets[i] = uprobes[i].offset;
		semaphores[i] = uprobes[i].semaphore;
		cookies[i] = full_cookie(&uprobes[i], pid);
	}

	int err = links_add(links, create_multi_link(request));

	free(offsets);
	return err;
}

/* The event is of one thread, but the kernel runs the program in all that share its memory. */
static int attach_perf_event(const struct uprobe_program *program, const struct uprobe *uprobe,
			     pid_t pid, struct buffer *links)
{
	const struct proc_path path = path_of(uprobe);
	struct perf_event_attr event = {
		.type = program->perf_type,
		.size = sizeof(event),
		.config = uprobe->semaphore << PERF_CONFIG_SEMAPHORE_SHIFT |
			  (uprobe->on_return ? PERF_CONFIG_RETURN : 0),
		.uprobe_path = (uintptr_t)path.text,
		.probe_offset = uprobe->offset,
	};
	LIBBPF_OPTS(bpf_link_create_opts, opts, .perf_event.bpf_cookie = full_cookie(uprobe, pid));
	int fd = (int)syscall(SYS_perf_event_open, &event, pid, -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return -errno;

	int err = links_add(links, libbpf.bpf_link_create(program->fd, fd, BPF_PERF_EVENT, &opts));

	close(fd); /* the link holds the event */
	return err;
}

/* How many of the first uprobes can share a uprobe_multi link. */
static size_t count_alike(const struct uprobe *uprobes, size_t count)
{
	size_t alike = 1;

	while (alike < count && uprobes[alike].file_fd == uprobes->file_fd &&
	       uprobes[alike].on_return == uprobes->on_return)
		alike++;
	return alike;
}

int uprobes_attach(const struct uprobe_program *program, const struct uprobe *uprobes, size_t count,
		   pid_t pid, struct buffer *links)
{
	int err = 0;

	for (size_t at = 0, taken; !err && at < count; at += taken) {
		taken = program->is_multi ? count_alike(uprobes + at, count - at) : 1;
		err = program->is_multi ? attach_multi(program->fd, uprobes + at, taken, pid, links)
					: attach_perf_event(program, uprobes + at, pid, links);
	}
	return err;
}
