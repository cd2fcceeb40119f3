#include "runtime/stacks/sampling.h"

#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/bitmap.h"
#include "base/clock.h"
#include "base/map.h"
#include "base/thread.h"
#include "runtime/emit_thread.h"
#include "runtime/stacks/capture.h"
#include "runtime/stacks/signal.h"

#define THREADS_MAX 2048
#define SIGNAL_STACK_BYTES                                                                         \
	(128u << 10)            /* a handler of the host's with SA_ONSTACK runs here too           \
				 */
#define PENDING_SIGNALS_SHARE 8 /* each timer counts against its user's `ulimit -i` */
#define KEYS_WITHOUT_MALLOC 32  /* glibc allocates for a later key, which a handler must not */
#define REMINDER_NS NS_PER_MS

struct sampled_thread {
	_Atomic int timer;  /* plus 1. Whoever swaps it for 0 deletes it */
	void *signal_stack; /* kept for the next thread */
	struct thread_start start;
};

enum sampling_stage {
	SAMPLING_UNPREPARED,
	SAMPLING_PREPARED,
	SAMPLING_STARTED,
	SAMPLING_STOPPED,
};

AT_LOAD static _Atomic enum sampling_stage stage;

static struct {
	struct sampling_opts opts;
	atomic_bool has_haskell;
	pthread_key_t key;
	_Atomic uint32_t thread_limit;
	_Atomic uint32_t identity; /* of the process whose timers these are. A fork has none */
	_Atomic uint64_t taken[THREADS_MAX / 64];
	struct sampled_thread threads[THREADS_MAX];
	_Atomic int reminders[THREADS_MAX]; /* timers that fire once, likewise plus 1 */
} sampling;

static THREAD_LOCAL struct {
	struct sampled_thread *thread;
	uint32_t identity, rate;
	volatile bool is_changing, has_ended;
} own;

static uint32_t chosen_rate(void)
{
	const uint32_t changed = rings_own_slot()->sample_rate;

	return changed ? changed - 1 : sampling.opts.rate;
}

static uint32_t wanted_rate(void)
{
	if (stage == SAMPLING_UNPREPARED || stage == SAMPLING_STOPPED || !rings_identity())
		return 0;

	const uint32_t rate = chosen_rate();

	return rate != SAMPLE_RATE_AUTO ? min_u64(rate, SAMPLE_RATE_MAX)
	       : sampling.has_haskell   ? SAMPLE_RATE_USUAL
					: 0;
}

bool sampling_is_wanted(void)
{
	return wanted_rate();
}

static void delete_timer(_Atomic int *timer)
{
	const int old = atomic_exchange(timer, 0);

	if (old)
		cpu_timer_delete(old - 1);
}

static void keep_timer(_Atomic int *place, int timer)
{
	*place = timer + 1;
	if (stage == SAMPLING_STOPPED)
		delete_timer(place);
}

/* In a forked child, the ids of the parent's timers may come to be those of the host's own. */
static void forget_parents_timers(void)
{
	const uint32_t before = atomic_exchange(&sampling.identity, rings_identity());

	if (!before || before == rings_identity())
		return;
	for (size_t i = 0; i < THREADS_MAX; i++) {
		if (sampling.threads[i].timer)
			sampling.threads[i].timer = 0;
		if (sampling.reminders[i])
			sampling.reminders[i] = 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(sampling.taken); i++)
		sampling.taken[i] = 0;
	/* Its only thread still has the signal stack of its place. */
	if (own.thread)
		sampling.taken[(own.thread - sampling.threads) / 64] =
			bit_of(own.thread - sampling.threads);
}

static void give_place(struct sampled_thread *thread)
{
	bitmap_give(sampling.taken, thread - sampling.threads);
}

static struct sampled_thread *take_place(void)
{
	const int index = bitmap_take(sampling.taken, sampling.thread_limit);

	if (index < 0)
		member_set(rings_own_slot(), MEMBER_LACKS_TIMERS);
	return index < 0 ? NULL : &sampling.threads[index];
}

static void on_thread_end(void *place)
{
	struct sampled_thread *thread = place;
	const int saved = errno;
	stack_t present;

	own.has_ended = true;
	if (stage == SAMPLING_STOPPED || sampling.identity != rings_identity())
		return;
	delete_timer(&thread->timer);
	if (!syscall(SYS_sigaltstack, NULL, &present) &&
	    (present.ss_sp != thread->signal_stack ||
	     !syscall(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL)))
		give_place(thread);
	errno = saved;
}

/* As a handler returns, the kernel restores the signal stack that is in its `context`. */
static bool provide_signal_stack(struct sampled_thread *thread, ucontext_t *context)
{
	stack_t stack;

	if (syscall(SYS_sigaltstack, NULL, &stack))
		return false;
	if (!(stack.ss_flags & SS_DISABLE))
		return true;

	void *memory =
		thread->signal_stack
			?: mmap(NULL, SIGNAL_STACK_BYTES, PROT_READ | PROT_WRITE,
				MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);

	if (memory == MAP_FAILED)
		return false;
	stack = (stack_t){.ss_sp = thread->signal_stack = memory, .ss_size = SIGNAL_STACK_BYTES};
	if (context)
		context->uc_stack = stack;
	return !syscall(SYS_sigaltstack, &stack, NULL);
}

static void on_timer(const siginfo_t *info, ucontext_t *context);

static bool start(void)
{
	enum sampling_stage prepared = SAMPLING_PREPARED;
	struct rlimit64 pending;

	if (!sampling.opts.may_call())
		return false;
	if (stage == SAMPLING_PREPARED && !prlimit64(0, RLIMIT_SIGPENDING, NULL, &pending) &&
	    sample_signal_is_harmless()) {
		sampling.thread_limit =
			min_u64(pending.rlim_cur / PENDING_SIGNALS_SHARE, THREADS_MAX);
		atomic_compare_exchange_strong(&stage, &prepared, SAMPLING_STARTED);
	}
	forget_parents_timers();
	return stage == SAMPLING_STARTED && sample_signal_handle(on_timer);
}

static bool may_sample(void)
{
	if (start())
		return true;
	if (chosen_rate() != SAMPLE_RATE_AUTO)
		member_set(rings_own_slot(), MEMBER_CANNOT_SAMPLE);
	return false;
}

/* The first sample comes at a random time, so that a short-lived thread has its fair chance. */
static void set_rate(uint32_t rate, ucontext_t *context)
{
	if (!rate && own.thread && sampling.identity == rings_identity())
		delete_timer(&own.thread->timer);
	if (!rate || !may_sample() || !(own.thread = own.thread ?: take_place()))
		return;

	struct sampled_thread *thread = own.thread;
	const uint64_t period_ns = NS_PER_S / rate;

	pthread_setspecific(sampling.key, thread);
	if (!thread->timer && provide_signal_stack(thread, context))
		keep_timer(&thread->timer, cpu_timer_create(member_own_tid()));

	const int timer = thread->timer;

	if (timer)
		cpu_timer_set(timer - 1, 1 + hash_mix(clock_now_ns()) % period_ns, period_ns);
	else
		member_set(rings_own_slot(), MEMBER_LACKS_TIMERS);
}

static void follow(ucontext_t *context)
{
	const uint32_t rate = wanted_rate();

	if (own.is_changing || own.has_ended || thread_is_ours() ||
	    (rate == own.rate && (!rate || own.identity == rings_identity())))
		return;

	const int saved = errno;

	own.is_changing = true;
	set_rate(rate, context);
	own.rate = rate;
	own.identity = rings_identity();
	own.is_changing = false;
	errno = saved;
}

void sampling_follow(void)
{
	follow(NULL);
}

static void on_timer(const siginfo_t *info, ucontext_t *context)
{
	const int saved = errno;

	/* The kernel looks at CPU timers only at its ticks, so one signal may stand for several. */
	if (own.rate && own.thread && info->si_timerid == own.thread->timer - 1 && wanted_rate() &&
	    !epoch_is_paused(process_epoch()))
		capture_sample(context, (1 + (uint64_t)info->si_overrun) * (NS_PER_S / own.rate),
			       sampling.opts.copies_stacks);
	follow(context);
	errno = saved;
}

void sampling_prepare(struct sampling_opts opts)
{
	enum sampling_stage unprepared = SAMPLING_UNPREPARED;

	sampling.opts = opts;
	if (!pthread_key_create(&sampling.key, on_thread_end) && sampling.key < KEYS_WITHOUT_MALLOC)
		atomic_compare_exchange_strong(&stage, &unprepared, SAMPLING_PREPARED);
}

void sampling_note_haskell(void)
{
	sampling.has_haskell = true;
}

void sampling_tell_threads(void)
{
	const int saved = errno;
	DIR *tasks = wanted_rate() && may_sample() ? opendir("/proc/self/task") : NULL;
	size_t count = 0;

	for (const struct dirent *entry;
	     tasks && count < sampling.thread_limit && (entry = readdir(tasks));) {
		const uint32_t tid = strtoul(entry->d_name, NULL, 10);
		const int timer = tid ? cpu_timer_create(tid) : -1;

		if (timer < 0)
			continue;
		cpu_timer_set(timer, REMINDER_NS, 0);
		delete_timer(&sampling.reminders[count]);
		keep_timer(&sampling.reminders[count++], timer);
	}
	if (tasks)
		closedir(tasks);
	errno = saved;
}

void sampling_stop(void)
{
	const int saved = errno;

	if (atomic_exchange(&stage, SAMPLING_STOPPED) != SAMPLING_STARTED ||
	    sampling.identity != rings_identity())
		return;
	if (wanted_rate() || own.rate)
		member_set(rings_own_slot(), MEMBER_CANNOT_SAMPLE);
	for (size_t i = 0; i < THREADS_MAX; i++) {
		delete_timer(&sampling.threads[i].timer);
		delete_timer(&sampling.reminders[i]);
	}
	errno = saved;
}

struct sampled_thread *sampling_reserve(struct thread_start start)
{
	const int saved = errno;
	struct sampled_thread *thread = wanted_rate() && may_sample() ? take_place() : NULL;

	if (thread)
		thread->start = start;
	errno = saved;
	return thread;
}

struct thread_start sampling_enter(struct sampled_thread *thread)
{
	own.thread = thread;
	pthread_setspecific(sampling.key, thread);
	follow(NULL);
	return thread->start;
}

void sampling_after_creation(struct sampled_thread *unused)
{
	const int saved = errno;

	if (unused)
		give_place(unused);
	if (stage == SAMPLING_STARTED)
		sample_signal_handle(on_timer);
	errno = saved;
}
