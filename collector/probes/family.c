#include "collector/probes/family.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/map.h"
#include "base/syscalls.h"
#include "base/thread.h"
#include "collector/probes/libraries.h"

struct probed_process {
	pid_t pid;
	int pidfd;
	struct buffer links;
};

struct probed_family {
	const struct kernel *kernel;
	const struct buffer *uprobes; /* of struct uprobe */
	struct ring_buffer *forks;
	int epoll_fd, stop_fd;
	struct thread thread;
	struct map by_pid; /* once the thread runs, only it uses this */

	/* The thread writes these. */
	atomic_uint born, missed;
	atomic_bool has_ended;
};

static void probed_process_destroy(struct probed_process *process)
{
	links_close(&process->links);
	close(process->pidfd);
	free(process);
}

static int watch(const struct probed_family *family, int fd, void *tag)
{
	struct epoll_event event = {EPOLLIN, {.ptr = tag}};

	return epoll_ctl(family->epoll_fd, EPOLL_CTL_ADD, fd, &event) ? -errno : 0;
}

int probed_family_add(struct probed_family *family, pid_t pid)
{
	if (map_get(&family->by_pid, pid))
		return 0;

	struct probed_process *process = malloc(sizeof(*process));

	if (!process)
		return -ENOMEM;
	*process = (struct probed_process){pid, sys_pidfd_open(pid, 0)};

	int err = process->pidfd < 0 ? -errno : watch(family, process->pidfd, process);

	err = err ? err
		  : kernel_attach(family->kernel, BUFFER_ITEMS(family->uprobes, struct uprobe),
				  BUFFER_COUNT(family->uprobes, struct uprobe), pid,
				  &process->links);
	if (!err && !map_put(&family->by_pid, pid, process))
		err = -ENOMEM;
	if (err)
		probed_process_destroy(process);
	return err;
}

void probed_family_expect_children(struct probed_family *family, pid_t pid)
{
	libbpf.bpf_map_update_elem(kernel_map_fd(family->kernel, "parents"), &pid, &(uint8_t){1},
				   BPF_ANY);
}

static int on_fork(void *context, void *record, UNUSED size_t size)
{
	struct probed_family *family = context;
	pid_t pid = *(const pid_t *)record;

	family->born++;
	if (probed_family_add(family, pid)) {
		family->missed++;
		libbpf.bpf_map_delete_elem(kernel_map_fd(family->kernel, "parents"), &pid);
	}
	return 0;
}

static void follow(void *context)
{
	struct probed_family *family = context;
	struct epoll_event event;

	/* A child is not traced until we attach, so hurry. Our own threads don't inherit this. */
	sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &(struct sched_param){1});
	while (family->by_pid.count) {
		if (epoll_wait(family->epoll_fd, &event, 1, -1) != 1)
			continue;
		if (event.data.ptr == family)
			return;
		libbpf.ring_buffer__consume(family->forks);

		struct probed_process *dead = event.data.ptr;

		if (dead) {
			libbpf.bpf_map_delete_elem(kernel_map_fd(family->kernel, "parents"),
						   &dead->pid);
			map_remove(&family->by_pid, dead->pid);
			probed_process_destroy(dead);
		}
	}
	family->has_ended = true;
}

int probed_family_create(const struct kernel *kernel, const struct buffer *uprobes,
			 struct probed_family **out)
{
	struct probed_family *family = *out = calloc(1, sizeof(*family));

	if (!family)
		return -ENOMEM;
	family->kernel = kernel;
	family->uprobes = uprobes;
	family->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	family->stop_fd = eventfd(0, EFD_CLOEXEC);
	family->forks =
		libbpf.ring_buffer__new(kernel_map_fd(kernel, "forks"), on_fork, family, NULL);

	int err = family->forks ? watch(family, family->stop_fd, family) : -errno;

	return err ? err : watch(family, kernel_map_fd(kernel, "forks"), NULL);
}

int probed_family_start(struct probed_family *family)
{
	return thread_start(&family->thread, "evtap-family", follow, family);
}

void probed_family_destroy(struct probed_family *family)
{
	struct probed_process *process;

	if (!family)
		return;
	eventfd_write(family->stop_fd, 1);
	thread_join(&family->thread);
	for (size_t at = 0; (process = map_next(&family->by_pid, &at));)
		probed_process_destroy(process);
	map_finish(&family->by_pid);
	libbpf.ring_buffer__free(family->forks);
	close(family->stop_fd);
	close(family->epoll_fd);
	free(family);
}

struct probed_family_status probed_family_status(struct probed_family *family)
{
	return (struct probed_family_status){family->has_ended, family->born, family->missed};
}
