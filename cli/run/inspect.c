#include "cli/run/inspect.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/macros.h"

#define ANSWER_TIMEOUT_MS 5000
#define BUILT_IN_KEY "(\"Flag -with-rtsopts\", \""

static struct inspection inspect_bytes(const uint8_t *bytes, size_t size)
{
	const ElfW(Ehdr) *header = (const void *)bytes;
	struct inspection found = {0};

	if (size < sizeof(*header) || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
	    header->e_phentsize != sizeof(ElfW(Phdr)) || header->e_phoff > size ||
	    header->e_phoff % sizeof(ElfW(Addr)) ||
	    header->e_phnum > (size - header->e_phoff) / sizeof(ElfW(Phdr)))
		return found;

	const struct dl_phdr_info object = {
		.dlpi_addr = (uintptr_t)bytes,
		.dlpi_phdr = (const void *)(bytes + header->e_phoff),
		.dlpi_phnum = header->e_phnum,
	};

	for (size_t i = 0; i < object.dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object.dlpi_phdr[i];

		if (segment->p_type == PT_INTERP || segment->p_offset > size ||
		    segment->p_filesz > size - segment->p_offset)
			return found;
	}
	found.is_static = true;
	found.is_haskell = ghc_object_holds(&object, true, GHC_RUNTIME_TEXT);
	found.can_log = found.is_haskell && ghc_object_holds(&object, true, GHC_EVENTLOG_TEXT);
	return found;
}

struct inspection inspect_file(int fd)
{
	struct inspection found = {0};
	struct stat status;
	void *bytes = fstat(fd, &status)
			      ? MAP_FAILED
			      : mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (bytes != MAP_FAILED) {
		found = inspect_bytes(bytes, status.st_size);
		munmap(bytes, status.st_size);
	}
	return found;
}

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define VERDICT(what) BPF_STMT(BPF_RET | BPF_K, what)
#define ALLOW(call)                                                                                \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), VERDICT(SECCOMP_RET_ALLOW)

/*
 * A runtime that ignores +RTS would go on to run the program. So a seccomp filter allows only the
 * system calls needed to start and to print, and kills it when it reserves its heap.
 */
static bool confine(void)
{
	struct sock_filter rules[] = {
		LOAD(nr),
#ifdef SYS_arch_prctl
		ALLOW(arch_prctl),
#endif
		ALLOW(execve),
		ALLOW(set_tid_address),
		ALLOW(uname),
		ALLOW(brk),
		ALLOW(mprotect),
		ALLOW(munmap),
		ALLOW(clock_gettime),
		ALLOW(getrusage),
		ALLOW(getuid),
		ALLOW(geteuid),
		ALLOW(getgid),
		ALLOW(getegid),
		ALLOW(write),
		ALLOW(writev),
		ALLOW(exit_group),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 1, 0),
		VERDICT(SECCOMP_RET_ERRNO | ENOSYS),
		LOAD(args[3]),
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, MAP_NORESERVE, 0, 1),
		VERDICT(SECCOMP_RET_KILL_PROCESS),
		VERDICT(SECCOMP_RET_ALLOW),
	};

	/* With a limit of 1 the kernel dumps no core, not even to a pipe. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){1, 1});
	return !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	       !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		      &(struct sock_fprog){ARRAY_SIZE(rules), rules});
}

static void ask_runtime(const char *path, const char *option, int out)
{
	dup2(out, STDOUT_FILENO);
	fcntl(STDOUT_FILENO, F_SETFD, 0);
	close(STDIN_FILENO);
	descriptors_close_from(STDERR_FILENO);
	if (confine())
		execve(path, (char *[]){(char *)path, "+RTS", (char *)option, "--info", NULL},
		       (char *[]){NULL});
	_exit(1);
}

/* Runs the program with one runtime option. It prints only if it accepts the option. */
static bool ask(const char *path, const char *option, struct ghc_options *options)
{
	char answer[8192];
	size_t length = 0;
	ssize_t size;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return false;

	pid_t pid = fork();

	if (!pid)
		ask_runtime(path, option, ends[1]);
	close(ends[1]);
	while (poll(&(struct pollfd){ends[0], POLLIN}, 1, ANSWER_TIMEOUT_MS) > 0 &&
	       (size = read(ends[0], answer + length, sizeof(answer) - 1 - length)) > 0)
		length += size;
	close(ends[0]);
	/*
	 * If we inherited SIG_IGN for SIGCHLD, a child that has ended is reaped already, and its
	 * pid may be in use again.
	 */
	if (pid > 0 && !waitpid(pid, NULL, WNOHANG) && !kill(pid, SIGKILL))
		waitpid(pid, NULL, 0);
	answer[length] = '\0';

	char *built_in = strstr(answer, BUILT_IN_KEY);
	bool answered = strstr(answer, "(\"GHC RTS\"");

	if (built_in) {
		built_in += strlen(BUILT_IN_KEY);
		ghc_options_note_text(options, strsep(&built_in, "\""));
	}
	return answered;
}

bool inspect_runtime(const char *path, struct ghc_options *options)
{
	return ask(path, "--info", options);
}

bool inspect_takes_all_options(const char *path)
{
	return ask(path, "-i1", &(struct ghc_options){0});
}
