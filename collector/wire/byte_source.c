#include "collector/wire/byte_source.h"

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

void byte_source_init(struct byte_source *input)
{
	struct stat status;

	input->is_file = !fstat(input->fd, &status) && S_ISREG(status.st_mode);
}

void byte_source_finish(struct byte_source *input)
{
	if (input->fd >= 0)
		close(input->fd);
	input->fd = -1;
}

static bool is_connected(struct byte_source *input)
{
	uint64_t now_ns = clock_now_ns();

	if (input->fd < 0 && now_ns - input->dialed_ns >= REDIAL_NS) {
		input->dialed_ns = now_ns;
		input->fd = endpoint_dial(input->endpoint, input->attempts++);
		input->dialing = input->fd >= 0;
		input->dial_err = input->dialing ? 0 : input->fd;
	}
	if (input->dialing) {
		int err = endpoint_await(input->fd, 0);

		input->dialing = err == -EINPROGRESS && now_ns - input->dialed_ns < DIAL_TIMEOUT_NS;
		input->dial_err = err == -EINPROGRESS ? -ETIMEDOUT : err;
		if (err && !input->dialing)
			byte_source_finish(input);
	}
	return input->fd >= 0 && !input->dialing;
}

/* Opens what the path names now, if that is another file or FIFO. */
static bool reopen(struct byte_source *input)
{
	struct stat ours, named;

	if (!input->path || fstat(input->fd, &ours) || stat(input->path, &named) ||
	    (ours.st_dev == named.st_dev && ours.st_ino == named.st_ino))
		return false;

	int fd = open(input->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return false;
	close(input->fd);
	*input = (struct byte_source){.fd = fd, .path = input->path};
	byte_source_init(input);
	return true;
}

static ssize_t read_file(struct byte_source *input, uint8_t *bytes, size_t size)
{
	off_t tail_at = lseek(input->fd, 0, SEEK_CUR) - (off_t)input->tail_size;
	ssize_t got = read(input->fd, bytes, size);
	uint8_t tail[sizeof(input->tail)];

	if (pread(input->fd, tail, input->tail_size, tail_at) != (ssize_t)input->tail_size ||
	    memcmp(tail, input->tail, input->tail_size) != 0) {
		lseek(input->fd, 0, SEEK_SET);
		input->tail_size = 0;
		return 0;
	}
	if (got <= 0)
		return reopen(input) ? 0 : -EAGAIN;

	size_t added = min_u64(got, sizeof(tail));
	size_t kept = min_u64(input->tail_size, sizeof(tail) - added);

	memcpy(mempcpy(input->tail, tail + input->tail_size - kept, kept), bytes + got - added,
	       added);
	input->tail_size = kept + added;
	return got;
}

ssize_t byte_source_read(struct byte_source *input, uint8_t *bytes, size_t size)
{
	if (input->is_file)
		return read_file(input, bytes, size);
	if (input->endpoint && !is_connected(input))
		return -EAGAIN;
	/* stdin's flags are shared with other processes, so it may be a descriptor that blocks. */
	if (poll(&(struct pollfd){input->fd, POLLIN}, 1, 0) <= 0) {
		reopen(input);
		return -EAGAIN;
	}

	ssize_t got = read(input->fd, bytes, size);

	if (got > 0 || (got < 0 && (errno == EAGAIN || errno == EINTR)))
		return got > 0 ? got : -EAGAIN;
	if (input->endpoint)
		byte_source_finish(input);
	else
		reopen(input);
	return 0;
}

void byte_source_wait(const struct byte_source *input, int timeout_ms)
{
	poll(&(struct pollfd){input->is_file ? -1 : input->fd, POLLIN}, 1, timeout_ms);
}
