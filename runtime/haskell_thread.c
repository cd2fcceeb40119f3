/*
 * A threaded runtime keeps each kernel thread's Task in a thread-local variable. The Task has the
 * thread that is suspended for a safe call, and else its capability has the one that runs. None of
 * these has a symbol in a stripped program, so they are found once by their shape. The layouts are
 * those of rts/Task.h, Regs.h and TSO.h.
 */
#include "runtime/haskell_thread.h"

#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/macros.h"
#include "runtime/traffic/notes.h"

/* These read the runtime's memory, and look for words in it. */
#define UNCHECKED __attribute__((no_sanitize("address", "thread")))

#define WORD sizeof(uintptr_t)
#define VARIABLES_BYTES_MAX 4096
#define STATIC_TLS_REACH (1u << 20)
#define TASK_BYTES_MAX 256
#define INCALL_SUSPENDED (1 * WORD)
#define INCALL_TASK (5 * WORD)
#define CAP_CURRENT_TSO (24 + 872)
#define TSO_CAP_LEAST 72 /* it is further on from GHC 9.10, and in a profiled build */
#define TSO_CAP_MAX 96
#define TSO_ID_BEFORE_CAP 24
#define SEARCHES_MAX 64

enum haskell_stage {
	HASKELL_ABSENT,
	HASKELL_UNTHREADED,
	HASKELL_SEARCHING,
	HASKELL_FOUND,
};

static struct {
	_Atomic enum haskell_stage stage;
	pthread_t main_thread;
	bool (*may_call)(void);
	ptrdiff_t variables_at; /* from `anchor` */
	size_t variables_size;
	atomic_uint searches;

	/* Every thread that finds these finds the same. */
	_Atomic ptrdiff_t task_at;
	_Atomic size_t incall_at, id_at;
} runtime;

/* Static thread-local variables lie at the same distances from each other in every thread. */
static __thread char anchor __attribute__((tls_model("initial-exec")));

struct runtime_search {
	uintptr_t address;
	bool is_threaded;
};

static int examine_object(struct dl_phdr_info *object, size_t size UNUSED, void *context)
{
	struct runtime_search *search = context;
	size_t tls_size = 0;
	bool is_runtime = false;

	for (const ElfW(Phdr) *next = object->dlpi_phdr;
	     next < object->dlpi_phdr + object->dlpi_phnum; next++) {
		is_runtime |= next->p_type == PT_LOAD &&
			      search->address - object->dlpi_addr - next->p_vaddr < next->p_memsz;
		tls_size = next->p_type == PT_TLS ? next->p_memsz : tls_size;
	}
	if (!is_runtime)
		return 0;
	runtime.variables_at = (ptrdiff_t)((uintptr_t)object->dlpi_tls_data - (uintptr_t)&anchor);
	/* A runtime that dlopen() has loaded may have its variables elsewhere in each thread. */
	runtime.variables_size =
		(size_t)(runtime.variables_at + STATIC_TLS_REACH) < 2 * STATIC_TLS_REACH ? tls_size
											 : 0;
	search->is_threaded = tls_size;
	return 1;
}

void haskell_thread_start(uintptr_t runtime_address, bool (*may_call)(void))
{
	struct runtime_search search = {runtime_address};

	dl_iterate_phdr(examine_object, &search);
	runtime.main_thread = pthread_self();
	runtime.may_call = may_call;
	atomic_store(&runtime.stage, runtime.id_at        ? HASKELL_FOUND
				     : search.is_threaded ? HASKELL_SEARCHING
							  : HASKELL_UNTHREADED);
}

void haskell_thread_stop(void)
{
	atomic_store(&runtime.stage, HASKELL_ABSENT);
}

UNCHECKED static uintptr_t word_at(uintptr_t address)
{
	return *(const volatile uintptr_t *)address;
}

/* 0 if it cannot be read. Linux reads the new mask before it refuses the action, -1. */
static uintptr_t try_word_at(uintptr_t address)
{
	if (address < 4096 || address % WORD)
		return 0;
	syscall(SYS_rt_sigprocmask, -1, address, NULL, WORD);
	return errno == EINVAL ? word_at(address) : 0;
}

static bool examine_task(uintptr_t task)
{
	for (size_t at = 2 * WORD; at < TASK_BYTES_MAX; at += WORD) {
		const uintptr_t incall = try_word_at(task + at);

		if (try_word_at(incall + INCALL_TASK) != task)
			continue;

		const uintptr_t cap = word_at(task + at - WORD);
		const uintptr_t tso =
			word_at(incall + INCALL_SUSPENDED) ?: try_word_at(cap + CAP_CURRENT_TSO);

		for (size_t cap_at = TSO_CAP_LEAST; cap && cap_at <= TSO_CAP_MAX; cap_at += WORD) {
			if (try_word_at(tso + cap_at) == cap) {
				runtime.incall_at = at;
				runtime.id_at = cap_at - TSO_ID_BEFORE_CAP;
				return true;
			}
		}
	}
	return false;
}

/* A Task starts with its thread's id. This thread may have none, as it may be a C library's. */
static NOINLINE bool search_variables(void)
{
	const int saved = errno;
	const uintptr_t self = (uintptr_t)pthread_self();
	const ptrdiff_t end = runtime.variables_at +
			      (ptrdiff_t)min_u64(runtime.variables_size, VARIABLES_BYTES_MAX);
	bool found = false;

	if (runtime.searches >= SEARCHES_MAX || !runtime.may_call())
		return false;
	runtime.searches++;
	for (ptrdiff_t at = runtime.variables_at; !found && at + (ptrdiff_t)WORD <= end;
	     at += WORD) {
		const uintptr_t task = word_at((uintptr_t)&anchor + at);

		if (task != self && try_word_at(task) == self && (found = examine_task(task)))
			runtime.task_at = at;
	}
	errno = saved;

	enum haskell_stage searching = HASKELL_SEARCHING;

	return found &&
	       (atomic_compare_exchange_strong(&runtime.stage, &searching, HASKELL_FOUND) ||
		searching == HASKELL_FOUND);
}

uint32_t haskell_thread_find(void)
{
	const enum haskell_stage stage = atomic_load(&runtime.stage);

	if (likely(stage == HASKELL_ABSENT))
		return 0;
	if (stage == HASKELL_UNTHREADED)
		return pthread_equal(pthread_self(), runtime.main_thread) ? HASKELL_THREAD_LATEST
									  : 0;
	if (unlikely(stage == HASKELL_SEARCHING) && !search_variables())
		return 0;

	const uintptr_t task = word_at((uintptr_t)&anchor + runtime.task_at);
	const uintptr_t incall = task ? word_at(task + runtime.incall_at) : 0;

	if (!incall)
		return 0;
	/* During a safe call a collection may move the thread. The old copy stays mapped. */
	for (uintptr_t tso; (tso = word_at(incall + INCALL_SUSPENDED));) {
		const uint32_t id = word_at(tso + runtime.id_at);

		if (word_at(incall + INCALL_SUSPENDED) == tso)
			return id;
	}

	const uintptr_t cap = word_at(task + runtime.incall_at - WORD);
	const uintptr_t tso = cap ? word_at(cap + CAP_CURRENT_TSO) : 0;

	return tso ? word_at(tso + runtime.id_at) : 0;
}
