#include "live/family/ghc_offer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bell.h"
#include "base/proc.h"
#include "collector/ghc/queue.h"

/* We may have rights that the host lacks, so we open nothing else that it might name. */
static int open_queue(pid_t pid, uint32_t number)
{
	static const char name[] = "/memfd:" GHC_QUEUE_NAME " (deleted)";
	const int handle = open(proc_path(pid, "fd/%u", number).text, O_PATH | O_CLOEXEC);

	if (handle < 0)
		return -errno;

	const struct proc_path link = proc_path(getpid(), "fd/%d", handle);
	char target[sizeof(name) + 1] = "";
	struct stat status;
	int fd = -EBADF;

	if (readlink(link.text, target, sizeof(name)) > 0 && !strcmp(target, name) &&
	    !fstat(handle, &status) && S_ISREG(status.st_mode) &&
	    (fd = open(link.text, O_RDWR | O_CLOEXEC | O_NONBLOCK)) < 0)
		fd = -errno;
	close(handle);
	return fd;
}

/* If the host could shrink it, we would get SIGBUS. */
static bool is_safe_to_map(int fd)
{
	const int seals = fcntl(fd, F_GET_SEALS);
	struct stat status;

	return seals >= 0 && seals & F_SEAL_SHRINK && !fstat(fd, &status) &&
	       (size_t)status.st_size == ghc_queue_size();
}

static int map_queue(pid_t pid, uint32_t number, struct ghc_queue **out)
{
	const int fd = open_queue(pid, number);
	int err = fd < 0 ? fd : is_safe_to_map(fd) ? 0 : -EBADF;

	if (!err && (*out = mmap(NULL, ghc_queue_size(), PROT_READ | PROT_WRITE, MAP_SHARED, fd,
				 0)) == MAP_FAILED)
		err = -errno;
	if (fd >= 0)
		close(fd);
	return err;
}

static int create_source(struct family *family, pid_t pid, uint32_t number, struct source **out)
{
	struct ghc_source_opts opts = {.say = family->say};
	struct ghc_queue *queue;
	int err = map_queue(pid, number, &queue);

	if (err)
		return err;
	if ((err = ghc_queue_read(queue, true, &opts.feed))) {
		munmap(queue, ghc_queue_size());
		return err;
	}

	const struct ghc_runtime_facts facts = *ghc_queue_facts(queue);
	const int memory = open(proc_path(pid, "mem").text, O_RDONLY | O_CLOEXEC);

	opts.clock_zero_ns = facts.clock_zero_ns;
	opts.host = (struct ghc_host){pid, facts.rtsopts, facts.gc_choices};
	if (memory < 0)
		opts.process_err = -errno;
	else
		opts.process = (struct ghc_process){memory, 0, facts.bss_start, facts.bss_end};
	return ghc_source_create(&opts, out);
}

void ghc_offer_answer(struct family *family, struct member *member)
{
	uint32_t offer = atomic_load(&member->slot->ghc_offer);
	struct source *source = NULL;

	/* One for each slot, so that a host cannot make us map memory without end. */
	if (!(offer & MEMBER_GHC_OFFERED) || member->has_answered || member->end_ns)
		return;
	member->has_answered = true;

	const int err = create_source(family, member->pid, offer & ~MEMBER_GHC_OFFERED, &source);

	/* The host takes its offer back if we are too slow. */
	if (atomic_compare_exchange_strong(&member->slot->ghc_offer, &offer, -err) && source)
		collector_add_source(session_collector(member->session), source);
	else if (source)
		source->destroy(source);
	futex_wake_shared(&member->slot->ghc_offer);
}
