#include "collector/probes/family.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/pidfd.h>
#include <unistd.h>

#include "base/map.h"
#include "base/thread.h"
#include "collector/probes/libraries.h"

struct relative {
	pid_t pid;
	int pidfd;
	struct buffer links;
};

struct family {
	const struct kernel *kernel;
	const struct places *places;
	struct ring_buffer *forks;
	int epoll_fd, stop_fd;
	struct thread thread;
	struct map by_pid; /* the thread's, once that runs */

	/* The thread writes these. */
	atomic_uint born, missed;
	atomic_bool has_ended;
};

static void relative_destroy(struct relative *relative)
{
	kernel_detach(&relative->links);
	close(relative->pidfd);
	free(relative);
}

static int watch(const struct family *family, int fd, void *tag)
{
	struct epoll_event event = {EPOLLIN, {.ptr = tag}};

	return epoll_ctl(family->epoll_fd, EPOLL_CTL_ADD, fd, &event) ? -errno : 0;
}

int family_add(struct family *family, pid_t pid)
{
	if (map_get(&family->by_pid, pid))
		return 0;

	struct relative *relative = malloc(sizeof(*relative));

	if (!relative)
		return -ENOMEM;
	*relative = (struct relative){pid, pidfd_open(pid, 0)};

	int err = relative->pidfd < 0 ? -errno : watch(family, relative->pidfd, relative);

	err = err ? err : kernel_attach(family->kernel, family->places, pid, &relative->links);
	if (!err && !map_put(&family->by_pid, pid, relative))
		err = -ENOMEM;
	if (err)
		relative_destroy(relative);
	return err;
}

void family_expect_children(struct family *family, pid_t pid)
{
	libbpf.bpf_map_update_elem(kernel_map_fd(family->kernel, "parents"), &pid, &(uint8_t){1},
				   BPF_ANY);
}

static int on_fork(void *context, void *record, UNUSED size_t size)
{
	struct family *family = context;
	pid_t pid = *(const pid_t *)record;

	family->born++;
	if (family_add(family, pid)) {
		family->missed++;
		libbpf.bpf_map_delete_elem(kernel_map_fd(family->kernel, "parents"), &pid);
	}
	return 0;
}

static void follow(void *context)
{
	struct family *family = context;
	struct epoll_event event;

	/* A child runs unseen until we have dealt with it. What we start has the usual priority. */
	sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &(struct sched_param){1});
	while (family->by_pid.count) {
		if (epoll_wait(family->epoll_fd, &event, 1, -1) != 1)
			continue;
		if (event.data.ptr == family)
			return;
		libbpf.ring_buffer__consume(family->forks);

		struct relative *dead = event.data.ptr;

		if (dead) {
			libbpf.bpf_map_delete_elem(kernel_map_fd(family->kernel, "parents"),
						   &dead->pid);
			map_remove(&family->by_pid, dead->pid);
			relative_destroy(dead);
		}
	}
	family->has_ended = true;
}

int family_create(const struct kernel *kernel, const struct places *places, struct family **out)
{
	struct family *family = *out = calloc(1, sizeof(*family));

	if (!family)
		return -ENOMEM;
	family->kernel = kernel;
	family->places = places;
	family->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	family->stop_fd = eventfd(0, EFD_CLOEXEC);
	family->forks =
		libbpf.ring_buffer__new(kernel_map_fd(kernel, "forks"), on_fork, family, NULL);

	int err = family->forks ? watch(family, family->stop_fd, family) : -errno;

	return err ? err : watch(family, kernel_map_fd(kernel, "forks"), NULL);
}

int family_start(struct family *family)
{
	return thread_start(&family->thread, "evtap-family", follow, family);
}

void family_destroy(struct family *family)
{
	struct relative *relative;

	if (!family)
		return;
	eventfd_write(family->stop_fd, 1);
	thread_join(&family->thread);
	for (size_t at = 0; (relative = map_next(&family->by_pid, &at));)
		relative_destroy(relative);
	map_finish(&family->by_pid);
	libbpf.ring_buffer__free(family->forks);
	close(family->stop_fd);
	close(family->epoll_fd);
	free(family);
}

struct family_news family_news(struct family *family)
{
	return (struct family_news){family->has_ended, family->born, family->missed};
}
