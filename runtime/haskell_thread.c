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

#include "base/macros.h"
#include "base/map.h"
#include "runtime/traffic/notes.h"

#define WORD sizeof(uintptr_t)
#define VARIABLES_BYTES_MAX 4096
#define STATIC_TLS_REACH (1u << 20)
#define TASK_BYTES_MAX 256
#define INCALL_SUSPENDED (1 * WORD)
#define INCALL_SUSPENDED_CAP (2 * WORD)
#define INCALL_TASK (5 * WORD)
#define CAP_OWNER_LEAST (CAP_CURRENT_TSO + 48) /* the Task that holds it is about here */
#define CAP_OWNER_MAX (CAP_OWNER_LEAST + 32)
#define CAP_SUSPENDED_LEAST (CAP_CURRENT_TSO + 96) /* and the latest safe call about here */
#define CAP_SUSPENDED_MAX (CAP_SUSPENDED_LEAST + 32)
#define KNOWN_CAPS 64
#define SEARCHES_MAX 64
#define SAMPLED_SEARCHES_MAX 4096

enum haskell_stage {
	HASKELL_ABSENT,
	HASKELL_UNTHREADED,
	HASKELL_THREADED,
};

union stored_layout {
	struct haskell_layout layout;
	uint32_t bytes;
};

static struct {
	_Atomic enum haskell_stage stage;
	bool logs;
	pthread_t main_thread;
	bool (*may_call)(void);
	ptrdiff_t variables_at; /* from `anchor` */
	size_t variables_size;
	atomic_uint searches, sampled_searches;

	/* Every thread that finds these finds the same. */
	_Atomic ptrdiff_t task_at;
	_Atomic size_t incall_at;   /* 0 until both are known */
	_Atomic uint32_t layout;    /* the bytes of a struct haskell_layout, or 0 */
	_Atomic uintptr_t only_cap; /* of a runtime that is not threaded */
	_Atomic size_t owner_at;
	_Atomic uintptr_t caps[KNOWN_CAPS]; /* some that have run a thread, by a hash */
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

void haskell_thread_start(uintptr_t runtime_address, bool logs, bool (*may_call)(void))
{
	struct runtime_search search = {runtime_address};

	dl_iterate_phdr(examine_object, &search);
	own_memory_find_code();
	runtime.main_thread = pthread_self();
	runtime.logs = logs;
	runtime.may_call = may_call;
	atomic_store(&runtime.stage, search.is_threaded ? HASKELL_THREADED : HASKELL_UNTHREADED);
}

void haskell_thread_stop(void)
{
	atomic_store(&runtime.stage, HASKELL_ABSENT);
}

void haskell_thread_on_unload(void)
{
	if (atomic_load(&runtime.stage) != HASKELL_ABSENT)
		own_memory_find_code();
}

UNCHECKED static uintptr_t word_at(uintptr_t address)
{
	return *(const volatile uintptr_t *)address;
}

static struct haskell_layout known_layout(void)
{
	return (union stored_layout){.bytes = runtime.layout}.layout;
}

/* Where the Task points to its call, which points back; or 0. */
static size_t find_incall(struct haskell_memory *memory, uintptr_t task)
{
	for (size_t at = 2 * WORD; at < TASK_BYTES_MAX; at += WORD) {
		if (haskell_read_word(memory, haskell_read_word(memory, task + at) + INCALL_TASK) ==
		    task)
			return at;
	}
	return 0;
}

/* A Task starts with its thread's id. This thread may have none, as it may be a C library's. */
static void search_variables(struct haskell_memory *memory)
{
	const uintptr_t self = (uintptr_t)pthread_self();
	const ptrdiff_t end = runtime.variables_at +
			      (ptrdiff_t)min_u64(runtime.variables_size, VARIABLES_BYTES_MAX);

	for (ptrdiff_t at = runtime.variables_at; at + (ptrdiff_t)WORD <= end; at += WORD) {
		const uintptr_t task = word_at((uintptr_t)&anchor + at);
		const size_t incall_at = task != self && haskell_read_word(memory, task) == self
						 ? find_incall(memory, task)
						 : 0;

		if (incall_at) {
			runtime.task_at = at;
			runtime.incall_at = incall_at;
			return;
		}
	}
}

/* Takes the thread if it has the right shape. `call` is the foreign call that it is in, or 0. */
static void set_thread(struct haskell_memory *memory, struct haskell_place *place, uintptr_t cap,
		       uintptr_t call)
{
	const uintptr_t tso_at = call ? call + INCALL_SUSPENDED : cap + CAP_CURRENT_TSO;
	const uintptr_t tso = haskell_read_word(memory, tso_at);
	union stored_layout found = {.bytes = runtime.layout};

	if (!found.bytes && haskell_find_layout(memory, tso, cap, &found.layout))
		runtime.layout = found.bytes;
	if (!tso || !found.bytes || haskell_read_word(memory, tso + found.layout.cap_at) != cap)
		return;

	const uint32_t id = haskell_read_word(memory, tso + found.layout.id_at);

	/* During a safe call, a collection may move the thread. */
	if (haskell_read_word(memory, tso_at) == tso)
		*place =
			(struct haskell_place){true, id, tso, call ? 0 : cap, tso_at, found.layout};
}

static bool holds_cap(struct haskell_memory *memory, uintptr_t task, uintptr_t cap)
{
	for (size_t at = CAP_OWNER_LEAST; at <= CAP_OWNER_MAX; at += WORD) {
		if (haskell_read_word(memory, cap + at) == task) {
			runtime.owner_at = at;
			return true;
		}
	}
	return false;
}

/* The Task may have been freed, as the runtime ends. */
static struct haskell_place locate_by_task(struct haskell_memory *memory)
{
	const size_t incall_at = runtime.incall_at;
	const uintptr_t task = incall_at ? word_at((uintptr_t)&anchor + runtime.task_at) : 0;
	struct haskell_place place = {haskell_read_word(memory, task) == (uintptr_t)pthread_self()};

	if (!place.is_runtimes)
		return place;

	const uintptr_t call = haskell_read_word(memory, task + incall_at);
	const uintptr_t cap = haskell_read_word(memory, task + incall_at - WORD);

	if (haskell_read_word(memory, call + INCALL_SUSPENDED))
		set_thread(memory, &place, cap, call);
	else if (holds_cap(memory, task, cap))
		set_thread(memory, &place, cap, 0);
	return place;
}

static struct haskell_place locate_unthreaded(struct haskell_memory *memory, uintptr_t base)
{
	const uintptr_t cap = runtime.only_cap ?: base - CAP_REGISTERS;
	struct haskell_place place = {true, HASKELL_THREAD_LATEST};

	set_thread(memory, &place, cap, 0);
	if (place.tso)
		runtime.only_cap = cap;
	for (size_t at = CAP_SUSPENDED_LEAST;
	     runtime.only_cap && !place.tso && at <= CAP_SUSPENDED_MAX; at += WORD) {
		const uintptr_t call = haskell_read_word(memory, cap + at);

		if (haskell_read_word(memory, call + INCALL_SUSPENDED_CAP) == cap)
			set_thread(memory, &place, cap, call);
	}
	return place;
}

static bool is_main_thread(void)
{
	return pthread_equal(pthread_self(), runtime.main_thread);
}

static _Atomic uintptr_t *place_of_cap(uintptr_t cap)
{
	return &runtime.caps[hash_mix(cap) % KNOWN_CAPS];
}

/*
 * The usual case, with no system call: the register points into a capability that we know, so the
 * runtime has not ended. Returns the thread if the caller holds that capability and runs one.
 */
static uintptr_t find_running(enum haskell_stage stage, uintptr_t cap)
{
	if (!cap || *place_of_cap(cap) != cap)
		return 0;
	if (stage == HASKELL_UNTHREADED)
		return is_main_thread() ? word_at(cap + CAP_CURRENT_TSO) : 0;

	const uintptr_t task = word_at((uintptr_t)&anchor + runtime.task_at);

	return task && word_at(cap + runtime.owner_at) == task ? word_at(cap + CAP_CURRENT_TSO) : 0;
}

static NOINLINE struct haskell_place locate_with_care(struct haskell_memory *memory,
						      enum haskell_stage stage, uintptr_t base)
{
	if (stage == HASKELL_UNTHREADED)
		return is_main_thread() ? locate_unthreaded(memory, base)
					: (struct haskell_place){0};
	if (!runtime.incall_at && runtime.sampled_searches < SAMPLED_SEARCHES_MAX) {
		runtime.sampled_searches++;
		search_variables(memory);
	}
	return locate_by_task(memory);
}

struct haskell_place haskell_thread_locate(struct haskell_memory *memory, uintptr_t base)
{
	const enum haskell_stage stage = atomic_load(&runtime.stage);

	if (stage == HASKELL_ABSENT)
		return (struct haskell_place){0};

	const uintptr_t cap = base - CAP_REGISTERS, tso = find_running(stage, cap);

	if (tso)
		return (struct haskell_place){true, word_at(tso + known_layout().id_at), tso, cap,
					      .layout = known_layout()};

	const struct haskell_place place = locate_with_care(memory, stage, base);

	if (place.cap)
		*place_of_cap(place.cap) = place.cap;
	return place;
}

static NOINLINE bool learn_shapes(void)
{
	const int saved = errno;
	struct own_memory own = own_memory_open();

	if (runtime.searches >= SEARCHES_MAX || !runtime.may_call())
		return false;
	runtime.searches++;
	haskell_thread_locate(&own.memory, 0);
	errno = saved;
	return runtime.layout;
}

/* A thread that makes a foreign call has a sound Task, so this needs no system call. */
uint32_t haskell_thread_find(void)
{
	const enum haskell_stage stage = atomic_load(&runtime.stage);

	if (likely(stage == HASKELL_ABSENT) || !runtime.logs)
		return 0;
	if (stage == HASKELL_UNTHREADED)
		return is_main_thread() ? HASKELL_THREAD_LATEST : 0;
	if (unlikely(!runtime.layout) && !learn_shapes())
		return 0;

	const uintptr_t task = word_at((uintptr_t)&anchor + runtime.task_at);
	const uintptr_t incall = task ? word_at(task + runtime.incall_at) : 0;

	if (!incall)
		return 0;
	/* During a safe call a collection may move the thread. The old copy stays mapped. */
	for (uintptr_t tso; (tso = word_at(incall + INCALL_SUSPENDED));) {
		const uint32_t id = word_at(tso + known_layout().id_at);

		if (word_at(incall + INCALL_SUSPENDED) == tso)
			return id;
	}

	const uintptr_t cap = word_at(task + runtime.incall_at - WORD);
	const uintptr_t tso = cap ? word_at(cap + CAP_CURRENT_TSO) : 0;

	return tso ? word_at(tso + known_layout().id_at) : 0;
}
