#include "cli/target/stream.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/compression/formats.h"
#include "cli/compression/unpack.h"
#include "cli/target/local.h"
#include "collector/wire/source.h"

#define POLL_DELAY_MS 20
#define GROWTH_WAIT_NS (1200 * NS_PER_MS)

static struct {
	uint64_t length_ns;
	bool follows_paths;
} plan = {TIME_NEVER};

static atomic_bool interrupted;

void target_plan_streams(uint64_t length_ns)
{
	plan.length_ns = length_ns;
	plan.follows_paths = length_ns;
}

static int open_path(const char *text)
{
	return strcmp(text, "-") ? open(text, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
}

/* Linux refuses a read lease while anyone has the file open for writing. */
static bool has_writer(int fd)
{
	fcntl(fd, F_SETSIG, SIGURG); /* ignored by default, in case a writer comes now */
	if (fcntl(fd, F_SETLEASE, F_RDLCK))
		return errno == EAGAIN;
	fcntl(fd, F_SETLEASE, F_UNLCK);
	return false;
}

static bool is_growing(int fd, const struct stat *before)
{
	uint64_t changed_ns = before->st_mtim.tv_sec * NS_PER_S + before->st_mtim.tv_nsec;
	uint8_t last[2];

	if (pread(fd, last, 2, before->st_size - 2) == 2 && load_be16(last) == EVENT_END_OF_DATA)
		return false;
	if (compression_of_file(fd))
		return false;
	if (has_writer(fd))
		return true;
	for (struct stat now; clock_read_ns(CLOCK_REALTIME) - changed_ns < GROWTH_WAIT_NS;) {
		poll(NULL, 0, POLL_DELAY_MS);
		if (!fstat(fd, &now) && now.st_size != before->st_size)
			return true;
	}
	return false;
}

bool target_is_stream(const char *text)
{
	struct stat status;

	if (endpoint_is_meant(text))
		return true;
	if (!plan.follows_paths ||
	    (strcmp(text, "-") ? stat(text, &status) : fstat(STDIN_FILENO, &status)))
		return false;
	if (!S_ISREG(status.st_mode))
		return S_ISFIFO(status.st_mode) || (S_ISSOCK(status.st_mode) && !strcmp(text, "-"));

	int fd = open_path(text);
	bool growing = fd >= 0 && is_growing(fd, &status);

	if (fd >= 0)
		close(fd);
	return growing;
}

static const char *explain_refusal(int err)
{
	switch (-err) {
	case ENOENT:
		return "there is no such socket; has the program started?";
	case ECONNREFUSED:
		return "nothing is listening there; has the program started?";
	case EAGAIN:
		return "too many clients are already waiting there";
	default:
		return strerror(err == -EINPROGRESS ? ETIMEDOUT : -err);
	}
}

static int open_socket(const char *text, struct endpoint *endpoint, struct byte_source *input)
{
	const char *fault = endpoint_parse(text, true, endpoint);
	int err = 0;

	if (fault)
		return complain("cannot connect to %s: %s", text, fault);
	input->endpoint = endpoint;
	for (size_t i = 0; i < endpoint->count; i++) {
		input->fd = endpoint_dial(endpoint, i);
		err = input->fd < 0 ? input->fd : endpoint_await(input->fd, TARGET_TIMEOUT_MS);
		if (!err)
			return STATUS_DONE;
		byte_source_finish(input);
	}
	return complain("cannot connect to %s: %s", text, explain_refusal(err));
}

/* Waits for the first bytes, so that a stream of anything else fails here, with its cause. */
static int read_head(const char *name, struct byte_source *input, char *head, size_t *size)
{
	uint64_t deadline_ns = clock_now_ns() + TARGET_TIMEOUT_MS * NS_PER_MS;
	ssize_t got = -EAGAIN;

	while (got && *size < strlen("hdrbhetb")) {
		if (input->endpoint && clock_now_ns() > deadline_ns)
			return complain("%s sends no eventlog: it may be serving another client, "
					"or the program was started without +RTS -l",
					name);
		got = byte_source_read(input, (uint8_t *)head + *size, SNIFF_BYTES - *size);
		if (got < 0)
			byte_source_wait(input, POLL_DELAY_MS);
		else
			*size += got;
	}
	if (!*size && input->endpoint)
		return complain("%s closed the connection without sending anything", name);
	return STATUS_DONE;
}

static int read_plain_head(const char *name, struct byte_source *input, char *head, size_t *size)
{
	int status = read_head(name, input, head, size);

	if (!status && !input->endpoint && compression_of_head(head, *size)) {
		status = unpack_stream(name, &input->fd, head, *size);
		*input = (struct byte_source){.fd = input->fd};
		*size = 0;
		byte_source_init(input);
		status = status ?: read_head(name, input, head, size);
	}
	return status
		       ?: input_check_kind(&(struct input){.name = name}, INPUT_EVENTLOG, head,
					   *size);
}

static void on_interrupt(int number UNUSED)
{
	atomic_store_explicit(&interrupted, true, memory_order_relaxed);
}

int target_open_stream(const char *text, struct target **out)
{
	struct endpoint endpoint = {0};
	struct source *source;
	const char *name = strcmp(text, "-") ? text : "stdin";
	char head[SNIFF_BYTES];
	struct wire_source_opts opts = {
		.input.fd = -1,
		.head.bytes = head,
		.length_ns = plan.length_ns,
		.stop = &interrupted,
		.foreign_clock = true,
		.say = target_local_say,
	};
	int status = STATUS_DONE;

	if (endpoint_is_meant(text))
		status = open_socket(text, &endpoint, &opts.input);
	else if ((opts.input.fd = open_path(text)) < 0)
		status = complain("cannot open %s: %s", name, strerror(errno));
	else if (name == text)
		opts.input.path = text;
	byte_source_init(&opts.input);
	if (!status)
		status = read_plain_head(name, &opts.input, head, &opts.head.size);
	if (status)
		byte_source_finish(&opts.input);
	if (status || wire_source_create(&opts, &source))
		return status ? status : complain("out of memory");
	if (!plan.length_ns)
		sigaction(SIGINT,
			  &(struct sigaction){.sa_handler = on_interrupt,
					      .sa_flags = SA_RESTART | SA_RESETHAND},
			  NULL);
	return target_open_local(
		name, (struct session_opts){.origin_ns = clock_now_ns(), .foreign_clock = true},
		source, out);
}
