/* Our stand-ins for the calls that start a child process and that reap it. */
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/map.h"
#include "preload/hook.h"
#include "preload/requests.h"
#include "runtime/traffic/children.h"

#define VFORK_DEPTH_MAX 2

typedef pid_t fork_function(void);
HOOK(fork_function, fork);

pid_t hook_fork(void)
{
	if (!requests_are_followed())
		return NEXT(fork)();
	children_before_fork();

	const pid_t pid = NEXT(fork)();

	children_after_fork(pid, false);
	return pid;
}

/*
 * The child of vfork() returns first, and overwrites the stack that the parent would return
 * through. So the return address waits here, and no frame of ours is in use during the call.
 */
static THREAD_LOCAL void *vfork_callers[VFORK_DEPTH_MAX];
AT_LOAD static void *_Atomic next_vfork;

struct vfork_plan {
	void *function;
	long is_followed;
};

struct vfork_plan before_vfork(void *caller);
void *after_vfork(pid_t pid);

__attribute__((used)) struct vfork_plan before_vfork(void *caller)
{
	const struct vfork_plan plan = {hook_find_next(&next_vfork, "vfork"),
					vfork_depth ? vfork_depth < VFORK_DEPTH_MAX
						    : requests_start(START_IF_GHC)};

	if (plan.is_followed && !vfork_depth)
		children_before_fork();
	if (plan.is_followed)
		vfork_callers[vfork_depth++] = caller;
	return plan;
}

__attribute__((used)) void *after_vfork(pid_t pid)
{
	void *const caller = vfork_callers[vfork_depth - 1];

	if (pid && !--vfork_depth)
		children_after_fork(pid, true);
	return caller;
}

#if defined(__x86_64__)
/* A child leaves by a jump, which keeps a shadow stack as the parent needs it. */
__asm__(".pushsection .text\n"
	".globl vfork\n"
	".type vfork, @function\n"
	"vfork:\n"
	"endbr64\n"
	"movq (%rsp), %rdi\n"
	"pushq %rdi\n"
	"call before_vfork\n"
	"popq %rdi\n"
	"testq %rdx, %rdx\n"
	"jnz 1f\n"
	"jmp *%rax\n"
	"1: popq %rdi\n"
	"call *%rax\n"
	"pushq %rax\n"
	"pushq %rax\n"
	"movl %eax, %edi\n"
	"call after_vfork\n"
	"movq %rax, %rcx\n"
	"popq %rax\n"
	"popq %rax\n"
	"testl %eax, %eax\n"
	"jnz 2f\n"
	"jmp *%rcx\n"
	"2: pushq %rcx\n"
	"ret\n"
	".popsection");
#elif defined(__aarch64__)
__asm__(".pushsection .text\n"
	".globl vfork\n"
	".type vfork, %function\n"
	"vfork:\n"
	"hint 34\n" /* bti c */
	"stp x29, x30, [sp, -16]!\n"
	"mov x0, x30\n"
	"bl before_vfork\n"
	"ldp x29, x30, [sp], 16\n"
	"mov x16, x0\n"
	"cbnz x1, 1f\n"
	"br x16\n"
	"1: blr x16\n"
	"stp x0, xzr, [sp, -16]!\n"
	"bl after_vfork\n"
	"mov x30, x0\n"
	"ldp x0, x1, [sp], 16\n"
	"ret\n"
	".popsection");
#else
#error "vfork() needs a stand-in for this architecture"
#endif

static void will_exec(const char *program, char *const *arguments)
{
	if (descriptors_have_started() && vfork_depth <= 1)
		children_before_exec(program, (const char *const *)arguments, vfork_depth);
}

typedef int exec_function(const char *program, char *const *arguments);
typedef int exec_e_function(const char *program, char *const *arguments, char *const *environment);
HOOK(exec_function, execv);
HOOK(exec_function, execvp);
HOOK(exec_e_function, execve);
HOOK(exec_e_function, execvpe);

int hook_execv(const char *program, char *const *arguments)
{
	will_exec(program, arguments);
	return NEXT(execv)(program, arguments);
}

int hook_execvp(const char *program, char *const *arguments)
{
	will_exec(program, arguments);
	return NEXT(execvp)(program, arguments);
}

int hook_execve(const char *program, char *const *arguments, char *const *environment)
{
	will_exec(program, arguments);
	return NEXT(execve)(program, arguments, environment);
}

int hook_execvpe(const char *program, char *const *arguments, char *const *environment)
{
	will_exec(program, arguments);
	return NEXT(execvpe)(program, arguments, environment);
}

enum exec_list_form {
	EXEC_BY_PATH,
	EXEC_BY_SEARCH,
	EXEC_WITH_ENVIRONMENT,
};

/* C cannot pass such a list on, so it goes to the call that takes an array. */
static int exec_list(enum exec_list_form form, const char *program, const char *first, va_list rest)
{
	size_t count = 1;
	va_list counted;

	va_copy(counted, rest);
	for (const char *next = first; next; next = va_arg(counted, const char *))
		count++;
	va_end(counted);

	char *arguments[count];

	arguments[0] = (char *)first;
	for (size_t i = 1; i < count; i++)
		arguments[i] = va_arg(rest, char *);
	if (form == EXEC_WITH_ENVIRONMENT)
		return hook_execve(program, arguments, va_arg(rest, char *const *));
	return (form == EXEC_BY_SEARCH ? hook_execvp : hook_execv)(program, arguments);
}

#define EXEC_LIST_HOOK(name, form)                                                                 \
	__attribute__((visibility("default"))) int hook_##name(                                    \
		const char *program, const char *first, ...) __asm__(#name);                       \
	int hook_##name(const char *program, const char *first, ...)                               \
	{                                                                                          \
		va_list rest;                                                                      \
                                                                                                   \
		va_start(rest, first);                                                             \
                                                                                                   \
		const int result = exec_list(form, program, first, rest);                          \
                                                                                                   \
		va_end(rest);                                                                      \
		return result;                                                                     \
	}

EXEC_LIST_HOOK(execl, EXEC_BY_PATH)
EXEC_LIST_HOOK(execlp, EXEC_BY_SEARCH)
EXEC_LIST_HOOK(execle, EXEC_WITH_ENVIRONMENT)

typedef int spawn_function(pid_t *pid, const char *program, const void *actions,
			   const void *attributes, char *const *arguments,
			   char *const *environment);
HOOK(spawn_function, posix_spawn);
HOOK(spawn_function, posix_spawnp);

static int spawn(spawn_function *next, pid_t *pid, const char *program, const void *actions,
		 const void *attributes, char *const *arguments, char *const *environment)
{
	if (!requests_start(START_IF_GHC))
		return next(pid, program, actions, attributes, arguments, environment);

	const uint64_t start_ns = clock_now_ns();
	pid_t own, *const place = pid ? pid : &own;
	const int err = next(place, program, actions, attributes, arguments, environment);

	if (!err)
		children_tell_spawned(*place, start_ns, program, (const char *const *)arguments);
	return err;
}

int hook_posix_spawn(pid_t *pid, const char *program, const void *actions, const void *attributes,
		     char *const *arguments, char *const *environment)
{
	return spawn(NEXT(posix_spawn), pid, program, actions, attributes, arguments, environment);
}

int hook_posix_spawnp(pid_t *pid, const char *program, const void *actions, const void *attributes,
		      char *const *arguments, char *const *environment)
{
	return spawn(NEXT(posix_spawnp), pid, program, actions, attributes, arguments, environment);
}

/* libc keeps the pid of these to itself, so an address stands for it. */
static uint32_t id_for(const void *address)
{
	return (uint32_t)hash_mix((uintptr_t)address) | CHILD_ID_NO_PID;
}

static void tell_of_shell(uint32_t id, uint64_t start_ns, const char *command)
{
	children_tell_spawned(id, start_ns, "sh", (const char *const[]){"sh", "-c", command, NULL});
}

typedef int system_function(const char *command);
HOOK(system_function, system);

int hook_system(const char *command)
{
	if (!command || !requests_start(START_IF_GHC))
		return NEXT(system)(command);

	const uint32_t id = id_for(&command);

	tell_of_shell(id, clock_now_ns(), command);

	const int status = NEXT(system)(command);

	children_tell_reaped(id, status);
	return status;
}

typedef FILE *popen_function(const char *command, const char *mode);
typedef int pclose_function(FILE *file);
HOOK(popen_function, popen);
HOOK(pclose_function, pclose);

FILE *hook_popen(const char *command, const char *mode)
{
	if (!requests_start(START_IF_GHC))
		return NEXT(popen)(command, mode);

	const uint64_t start_ns = clock_now_ns();
	FILE *file = NEXT(popen)(command, mode);

	if (file)
		tell_of_shell(id_for(file), start_ns, command);
	return file;
}

int hook_pclose(FILE *file)
{
	const uint32_t id = id_for(file);
	const int status = NEXT(pclose)(file);

	if (requests_are_followed())
		children_tell_reaped(id, status);
	return status;
}

/* Where the status goes: to `own` if the caller wants none and we do. */
static int *before_wait(int *status, int *own)
{
	if (!requests_are_followed())
		return status;
	children_tell_of_latest();
	return status ? status : own;
}

static pid_t after_wait(pid_t pid, const int *status)
{
	if (pid > 0 && status && requests_are_followed() &&
	    (WIFEXITED(*status) || WIFSIGNALED(*status)))
		children_tell_reaped(pid, *status);
	return pid;
}

typedef pid_t wait_function(int *status);
typedef pid_t waitpid_function(pid_t pid, int *status, int options);
typedef pid_t wait3_function(int *status, int options, void *usage);
typedef pid_t wait4_function(pid_t pid, int *status, int options, void *usage);
typedef int waitid_function(idtype_t type, id_t id, siginfo_t *info, int options);
HOOK(wait_function, wait);
HOOK(waitpid_function, waitpid);
HOOK(wait3_function, wait3);
HOOK(wait4_function, wait4);
HOOK(waitid_function, waitid);

pid_t hook_wait(int *status)
{
	int own, *const place = before_wait(status, &own);

	return after_wait(NEXT(wait)(place), place);
}

pid_t hook_waitpid(pid_t pid, int *status, int options)
{
	int own, *const place = before_wait(status, &own);

	return after_wait(NEXT(waitpid)(pid, place, options), place);
}

pid_t hook_wait3(int *status, int options, void *usage)
{
	int own, *const place = before_wait(status, &own);

	return after_wait(NEXT(wait3)(place, options, usage), place);
}

pid_t hook_wait4(pid_t pid, int *status, int options, void *usage)
{
	int own, *const place = before_wait(status, &own);

	return after_wait(NEXT(wait4)(pid, place, options, usage), place);
}

int hook_waitid(idtype_t type, id_t id, siginfo_t *info, int options)
{
	before_wait(NULL, NULL);

	const int result = NEXT(waitid)(type, id, info, options);

	if (!result && info && !(options & WNOWAIT) && info->si_pid &&
	    (info->si_code == CLD_EXITED || info->si_code == CLD_KILLED ||
	     info->si_code == CLD_DUMPED))
		after_wait(info->si_pid,
			   &(int){info->si_code == CLD_EXITED ? W_EXITCODE(info->si_status, 0)
							      : info->si_status});
	return result;
}

/*
 * Before glibc 2.36, RTLD_NEXT finds a function's oldest version. That of posix_spawn() gives a
 * file that is no program to the shell.
 */
static void avoid_old_spawn(void *_Atomic *next UNUSED, const char *name UNUSED)
{
#ifdef __x86_64__
	if (*next == dlvsym(RTLD_NEXT, name, "GLIBC_2.2.5"))
		*next = dlvsym(RTLD_NEXT, name, "GLIBC_2.15");
#endif
}

/* dlsym() is not safe in a signal handler or a forked child, where a first call might come. */
__attribute__((constructor)) static void find_functions(void)
{
	hook_find_next(&next_vfork, "vfork");
	FIND_NEXT(fork, execv, execvp, execve, execvpe, posix_spawn);
	FIND_NEXT(posix_spawnp, wait, waitpid, wait3, wait4, waitid);
	avoid_old_spawn(&next_posix_spawn, "posix_spawn");
	avoid_old_spawn(&next_posix_spawnp, "posix_spawnp");
}
