#include "collector/wire/inlet.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/macros.h"

#define REDIAL_NS (50 * NS_PER_MS)
#define DIAL_TIMEOUT_NS (5 * NS_PER_S)

void inlet_init(struct inlet *inlet)
{
	struct stat status;

	inlet->is_file = !fstat(inlet->fd, &status) && S_ISREG(status.st_mode);
}

void inlet_finish(struct inlet *inlet)
{
	if (inlet->fd >= 0)
		close(inlet->fd);
	inlet->fd = -1;
}

static bool is_connected(struct inlet *inlet)
{
	uint64_t now_ns = clock_now_ns();

	if (inlet->fd < 0 && now_ns - inlet->dialed_ns >= REDIAL_NS) {
		inlet->dialed_ns = now_ns;
		inlet->fd = endpoint_dial(inlet->endpoint, inlet->attempts++);
		inlet->dialing = inlet->fd >= 0;
		inlet->dial_err = inlet->dialing ? 0 : inlet->fd;
	}
	if (inlet->dialing) {
		int err = endpoint_await(inlet->fd, 0);

		inlet->dialing = err == -EINPROGRESS && now_ns - inlet->dialed_ns < DIAL_TIMEOUT_NS;
		inlet->dial_err = err == -EINPROGRESS ? -ETIMEDOUT : err;
		if (err && !inlet->dialing)
			inlet_finish(inlet);
	}
	return inlet->fd >= 0 && !inlet->dialing;
}

/* Opens what the path names now, if that is another file or FIFO. */
static bool reopen(struct inlet *inlet)
{
	struct stat ours, named;

	if (!inlet->path || fstat(inlet->fd, &ours) || stat(inlet->path, &named) ||
	    (ours.st_dev == named.st_dev && ours.st_ino == named.st_ino))
		return false;

	int fd = open(inlet->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return false;
	close(inlet->fd);
	*inlet = (struct inlet){.fd = fd, .path = inlet->path};
	inlet_init(inlet);
	return true;
}

static ssize_t read_file(struct inlet *inlet, uint8_t *bytes, size_t size)
{
	off_t tail_at = lseek(inlet->fd, 0, SEEK_CUR) - (off_t)inlet->tail_size;
	ssize_t got = read(inlet->fd, bytes, size);
	uint8_t tail[sizeof(inlet->tail)];

	if (pread(inlet->fd, tail, inlet->tail_size, tail_at) != (ssize_t)inlet->tail_size ||
	    memcmp(tail, inlet->tail, inlet->tail_size) != 0) {
		lseek(inlet->fd, 0, SEEK_SET);
		inlet->tail_size = 0;
		return 0;
	}
	if (got <= 0)
		return reopen(inlet) ? 0 : -EAGAIN;

	size_t added = min_u64(got, sizeof(tail));
	size_t kept = min_u64(inlet->tail_size, sizeof(tail) - added);

	memcpy(mempcpy(inlet->tail, tail + inlet->tail_size - kept, kept), bytes + got - added,
	       added);
	inlet->tail_size = kept + added;
	return got;
}

ssize_t inlet_read(struct inlet *inlet, uint8_t *bytes, size_t size)
{
	if (inlet->is_file)
		return read_file(inlet, bytes, size);
	if (inlet->endpoint && !is_connected(inlet))
		return -EAGAIN;
	/* stdin's flags are shared with other processes, so it may be a descriptor that blocks. */
	if (poll(&(struct pollfd){inlet->fd, POLLIN}, 1, 0) <= 0) {
		reopen(inlet);
		return -EAGAIN;
	}

	ssize_t got = read(inlet->fd, bytes, size);

	if (got > 0 || (got < 0 && (errno == EAGAIN || errno == EINTR)))
		return got > 0 ? got : -EAGAIN;
	if (inlet->endpoint)
		inlet_finish(inlet);
	else
		reopen(inlet);
	return 0;
}

void inlet_wait(const struct inlet *inlet, int timeout_ms)
{
	poll(&(struct pollfd){inlet->is_file ? -1 : inlet->fd, POLLIN}, 1, timeout_ms);
}
