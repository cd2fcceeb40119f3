/*
 * What runs in the kernel. It only reports: the command matches starts with ends. Use nothing that
 * is newer than Linux 5.15, which brought bpf_get_attach_cookie().
 */
#include <linux/bpf.h>
#include <stdbool.h>

#include <asm/ptrace.h>
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "collector/probes/abi.h"
#include "collector/probes/kernel_types.h"

#define THREADS_MAX 32768
#define WATCHED_CALLS_MAX 8
#define PF_EXITING 0x4

/* The kernel lends its tracing helpers only to programs under a licence that suits the GPL. */
char licence[] SEC("license") = "Dual BSD/GPL";

enum interrupt {
	IN_TIMER,
	IN_HARD_IRQ,
	IN_SOFT_IRQ,
	INTERRUPTS,
};

/* An open call, and the return address that the stack holds for as long as it is open. */
struct watched_call {
	__u64 stack; /* 0 in a free entry */
	__u64 return_address;
};

struct task_state {
	__u32 id, process;
	__u32 woken; /* the cookie of its next wake-up */
	__u32 waker;
	char waker_comm[PROBE_COMM_SIZE];
	struct watched_call calls[WATCHED_CALLS_MAX];
};

struct probe_globals globals;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 16 << 20);
} records SEC(".maps");

/* The pids of new children. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 20);
} forks SEC(".maps");

/* The threads that have hit a probe, by the kernel's own id. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, THREADS_MAX);
	__type(key, __u32);
	__type(value, struct task_state);
} threads SEC(".maps");

/* The processes whose children we want. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, THREADS_MAX);
	__type(key, __u32);
	__type(value, __u8);
} parents SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u8[INTERRUPTS]);
} interrupts SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, PROBE_PLANS);
	__type(key, __u32);
	__type(value, struct probe_plan);
} plans SEC(".maps");

/* A string is copied here only to find its length, so it may be overwritten at any time. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, char[PROBE_TEXT_SIZE]);
} scratch SEC(".maps");

static __always_inline struct task_struct *current_task(void)
{
	return (void *)bpf_get_current_task();
}

static __always_inline struct upid *upid_at(struct pid *pid, __u32 level)
{
	return (void *)pid->numbers + level * bpf_core_type_size(struct upid);
}

/* 0 if the task is outside the command's pid namespace. */
static __always_inline __u32 id_of(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct upid *upid = upid_at(pid, globals.level);

	if (BPF_CORE_READ(pid, level) < globals.level ||
	    (__u64)BPF_CORE_READ(upid, ns) != globals.namespace)
		return 0;
	return BPF_CORE_READ(upid, nr);
}

/* The command runs this once, itself. */
SEC("raw_tp")
int find_namespace(void *context)
{
	struct task_struct *task = current_task();
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	__u32 level = BPF_CORE_READ(pid, level);
	struct upid *upid = upid_at(pid, level);

	globals.level = level;
	globals.namespace = (__u64)BPF_CORE_READ(upid, ns);
	return 0;
}

static __always_inline struct probe_record *reserve_with(const struct task_state *thread,
							 __u32 cookie, __u32 extra)
{
	struct probe_record *record =
		thread ? bpf_ringbuf_reserve(&records, sizeof(*record) + extra, 0) : NULL;

	if (!record) {
		__sync_fetch_and_add(&globals.lost, 1);
		return NULL;
	}
	record->lost = globals.lost;
	record->thread = thread->id;
	record->cookie = cookie;
	/* After the record has its place, so a ring that is read to its end gives a watermark. */
	record->time_ns = bpf_ktime_get_ns();
	return record;
}

static __always_inline struct probe_record *reserve(const struct task_state *thread, __u32 cookie)
{
	return reserve_with(thread, cookie, 0);
}

static __always_inline struct task_state *thread_of(struct task_struct *task)
{
	__u32 key = BPF_CORE_READ(task, pid);

	return key ? bpf_map_lookup_elem(&threads, &key) : NULL;
}

static __always_inline __u32 process_of(struct task_struct *task)
{
	return id_of(BPF_CORE_READ(task, group_leader));
}

static __always_inline struct task_state *add_thread(struct task_struct *task, __u32 process)
{
	struct task_state fresh = {id_of(task), process, PROBE_WOKEN};
	__u32 key = BPF_CORE_READ(task, pid);

	bpf_map_update_elem(&threads, &key, &fresh, BPF_ANY);
	return bpf_map_lookup_elem(&threads, &key);
}

/* A thread leaves a CPU once more after its exit, and must not be added again then. */
static __always_inline struct task_state *followed_thread(struct task_struct *task)
{
	struct task_state *thread = thread_of(task);

	if (thread || !globals.process || process_of(task) != globals.process ||
	    BPF_CORE_READ(task, flags) & PF_EXITING)
		return thread;
	return add_thread(task, globals.process);
}

static __always_inline __s32 current_system_call(void)
{
	const struct pt_regs *registers = (void *)bpf_task_pt_regs(bpf_get_current_task_btf());
	long number = -1;

	bpf_probe_read_kernel(&number, sizeof(number), &registers->orig_rax);
	return (__s32)number;
}

/* For a PROBE_ASLEEP, the task is the current one. */
static __always_inline void report_state(const struct task_state *thread, struct task_struct *task,
					 enum probe_kind kind)
{
	struct probe_record *record = thread ? reserve(thread, kind) : NULL;

	if (record) {
		if (kind == PROBE_ASLEEP)
			record->system_call = current_system_call();
		else
			record->process = thread->process;
		BPF_CORE_READ_INTO(&record->comm, task, comm);
		bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
	}
}

/* Evaluates an x86 condition code. Each odd code is the opposite of the one before it. */
static __always_inline bool is_taken(__u32 code, __u64 flags)
{
	__u32 carry = flags & 1, parity = flags >> 2 & 1, zero = flags >> 6 & 1;
	__u32 sign = flags >> 7 & 1, overflow = flags >> 11 & 1, less = sign ^ overflow;
	__u32 holds = overflow | carry << 1 | zero << 2 | (carry | zero) << 3 | sign << 4 |
		      parity << 5 | less << 6 | (less | zero) << 7;

	return (holds >> (code >> 1 & 7) ^ code) & 1;
}

/* The stack grows down, so this forgets the call at `stack` and all that it made. */
static __always_inline void forget_calls(struct task_state *thread, __u64 stack)
{
	for (int i = 0; i < WATCHED_CALLS_MAX; i++) {
		if (thread->calls[i].stack <= stack)
			thread->calls[i].stack = 0;
	}
}

static __always_inline void watch_call(struct task_state *thread, __u64 stack, __u64 return_address)
{
	for (int i = 0; i < WATCHED_CALLS_MAX; i++) {
		volatile struct watched_call *call = &thread->calls[i];

		if (!call->stack) {
			/* In this order, as on_switch() may run between the two. */
			call->return_address = return_address;
			call->stack = stack;
			return;
		}
	}
}

/*
 * A call that an exception or a longjmp leaves hits no probe. But later calls write over its return
 * address, and that shows it without a probe on any other function. `thread` is the current one.
 */
static __always_inline void report_unwound(struct task_state *thread)
{
	for (int i = 0; i < WATCHED_CALLS_MAX; i++) {
		struct watched_call *call = &thread->calls[i];
		__u64 found;

		if (!call->stack ||
		    bpf_probe_read_user(&found, sizeof(found), (void *)call->stack) ||
		    found == call->return_address)
			continue;

		struct probe_record *record = reserve(thread, PROBE_UNWOUND);

		if (record) {
			record->stack = call->stack + 1;
			bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
		}
		call->stack = 0;
	}
}

static __always_inline __u64 register_at(const struct pt_regs *registers, __s16 offset)
{
	__u64 value = 0;

	if (offset >= 0)
		bpf_probe_read_kernel(&value, sizeof(value), (void *)registers + (__u8)offset);
	return value;
}

/* A probe may not wait for a page, so this fails for memory that is not resident too. */
static __noinline bool read_operand(const struct pt_regs *registers,
				    const struct probe_operand *operand, __u64 *out)
{
	__u64 value = operand->constant + register_at(registers, operand->base) +
		      register_at(registers, operand->index) * operand->scale;
	const __u32 size = ((operand->size - 1) & 7) + 1, unused_bits = 64 - 8 * size;

	for (int i = 0; i < PROBE_LOADS_MAX && i < operand->loads; i++) {
		const void *address = (void *)(value + operand->offsets[i]);

		if (bpf_probe_read_user(&value, i + 1 < operand->loads ? sizeof(value) : size,
					address))
			return false;
	}
	value <<= unused_bits;
	*out = operand->is_signed ? (__u64)((__s64)value >> unused_bits) : value >> unused_bits;
	return true;
}

/* Negative if it cannot be read. */
static __always_inline __s64 text_size(const struct pt_regs *registers,
				       const struct probe_reading *reading, const char *text)
{
	char *room = bpf_map_lookup_elem(&scratch, &(__u32){0});
	__u64 size;

	if (reading->has_length)
		return read_operand(registers, &reading->length, &size) ? size : -1;
	return room ? bpf_probe_read_user_str(room, (reading->text_max + 1) % PROBE_TEXT_SIZE,
					      text) -
			       1
		    : -1;
}

/* `room` must be a constant, and a power of two that is more than `size`. */
static __always_inline void report_text(const struct task_state *thread, __u32 cookie,
					const char *text, __u64 size, bool is_cut, __u32 room)
{
	struct probe_record *record = reserve_with(thread, cookie, room);

	if (!record)
		return;
	asm volatile(""
		     : "+r"(size)); /* or the compiler drops the mask, which the verifier needs */
	record->number = size;
	record->form = bpf_probe_read_user(record + 1, size & (room - 1), text) ? PROBE_VALUE_UNREAD
		       : is_cut                                                 ? PROBE_VALUE_CUT
										: PROBE_VALUE_TEXT;
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
}

/* A value that cannot be read gets no record. */
static __noinline void report_value(const struct pt_regs *registers,
				    const struct task_state *thread,
				    const struct probe_reading *reading, __u32 cookie)
{
	struct probe_record *record;
	__u64 value;

	if (!read_operand(registers, &reading->value, &value))
		return;
	if (!reading->text_max) {
		if (!(record = reserve(thread, cookie)))
			return;
		record->form = PROBE_VALUE_UNSIGNED + reading->value.is_signed;
		record->number = value;
		bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
		return;
	}

	const char *text = (char *)value;
	const __s64 found = text_size(registers, reading, text);
	const bool is_cut = found >= reading->text_max;
	const __u64 size = is_cut ? reading->text_max : found;

	if (found < 0)
		return;
	if (size < 128)
		report_text(thread, cookie, text, size, is_cut, 128);
	else if (size < 1024)
		report_text(thread, cookie, text, size, is_cut, 1024);
	else
		report_text(thread, cookie, text, size, is_cut, PROBE_TEXT_SIZE);
}

/* Paired spans outlive their threads. The end of the main thread tells that the process has gone.
 */
static __always_inline void follow_main_thread(struct task_struct *task, __u32 process)
{
	struct task_struct *leader = BPF_CORE_READ(task, group_leader);

	if (!thread_of(leader) && !(BPF_CORE_READ(leader, flags) & PF_EXITING))
		add_thread(leader, process);
}

/* Returns false if the hit must count as lost. The values go first, so that a span has no part of
 * their cost. */
static __always_inline bool follow_plan(const struct pt_regs *registers,
					const struct task_state *thread, __u32 number, __u64 *key)
{
	const struct probe_plan *plan = bpf_map_lookup_elem(&plans, &number);

	if (!plan || !thread || (plan->has_key && !read_operand(registers, &plan->key, key)))
		return false;
	if (plan->has_key && thread->id != thread->process)
		follow_main_thread(current_task(), thread->process);
	for (__u32 i = 0; i < PROBE_VALUES_MAX && i < plan->count; i++)
		report_value(registers, thread, &plan->readings[i], PROBE_VALUE + i * PROBE_KINDS);
	return true;
}

SEC("uprobe")
int on_probe(struct pt_regs *registers)
{
	__u64 full_cookie = bpf_get_attach_cookie(registers);
	__u32 key = bpf_get_current_pid_tgid(), cookie = full_cookie, process = full_cookie >> 32;
	struct task_state *thread = bpf_map_lookup_elem(&threads, &key);
	struct task_struct *task = current_task();

	/* A perf event also fires in a child of vfork(), and its return probe in any process. */
	if (process != (thread ? thread->process : process_of(task)))
		return 0;
	if (cookie & PROBE_IS_CONDITIONAL &&
	    !is_taken(cookie >> PROBE_CONDITION_SHIFT, registers->eflags))
		return 0;
	if (!thread) {
		thread = add_thread(task, process);
		report_state(thread, task, PROBE_ON_CPU);
	}

	enum probe_kind kind = probe_kind_of(cookie);
	__u64 stack = registers->rsp, return_address = registers->rip;

	if (kind == PROBE_RETURNED)
		stack -= sizeof(__u64);
	else
		bpf_probe_read_user(&return_address, sizeof(__u64), (void *)stack);
	if (thread && kind >= PROBE_ENTER)
		forget_calls(thread, stack);
	if (thread && (kind == PROBE_ENTER || kind == PROBE_ENTER_LOOP))
		watch_call(thread, stack, return_address);

	const __u32 plan = cookie >> PROBE_PLAN_SHIFT;
	__u64 stack_or_key = stack;
	const bool is_lost = plan && !follow_plan(registers, thread, plan, &stack_or_key);
	struct probe_record *record = reserve(is_lost ? NULL : thread, cookie);

	if (record) {
		record->process = process;
		record->stack = stack_or_key;
		record->return_address = return_address;
		bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
	}
	return 0;
}

SEC("raw_tp/sched_switch")
int on_switch(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *from = (void *)context->args[1], *to = (void *)context->args[2];
	struct task_state *thread = followed_thread(from);
	bool preempted = context->args[0];

	if (thread) {
		report_unwound(thread);
		report_state(thread, from,
			     preempted || !BPF_CORE_READ(from, __state) ? PROBE_PREEMPTED
									: PROBE_ASLEEP);
	}
	report_state(followed_thread(to), to, PROBE_ON_CPU);
	return 0;
}

static __always_inline __u8 *interrupts_here(void)
{
	return bpf_map_lookup_elem(&interrupts, &(__u32){0});
}

/* This runs where the waker does, but may come before the thread has gone to sleep. */
SEC("raw_tp/sched_waking")
int on_waking(struct bpf_raw_tracepoint_args *context)
{
	struct task_state *thread = thread_of((void *)context->args[0]);
	const __u8 *inside = thread ? interrupts_here() : NULL;

	if (!thread || !inside)
		return 0;
	thread->woken = inside[IN_TIMER]                             ? PROBE_WOKEN_BY_TIMER
			: inside[IN_HARD_IRQ] || inside[IN_SOFT_IRQ] ? PROBE_WOKEN_BY_DEVICE
								     : PROBE_WOKEN;
	/* An interrupt has nothing to do with the task that it interrupts. */
	thread->waker = thread->woken == PROBE_WOKEN ? id_of(current_task()) : 0;

	const __u32 process = thread->waker ? process_of(current_task()) : 0;

	if (process != thread->process)
		thread->woken |= process << PROBE_WAKER_SHIFT;
	bpf_get_current_comm(thread->waker_comm, sizeof(thread->waker_comm));
	return 0;
}

SEC("raw_tp/sched_wakeup")
int on_wakeup(struct bpf_raw_tracepoint_args *context)
{
	struct task_state *thread = thread_of((void *)context->args[0]);
	struct probe_record *record = thread ? reserve(thread, thread->woken) : NULL;

	if (record) {
		record->waker = thread->waker;
		__builtin_memcpy(record->comm, thread->waker_comm, sizeof(record->comm));
		bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
	}
	return 0;
}

static __always_inline int end_thread(__u32 key)
{
	report_state(bpf_map_lookup_elem(&threads, &key), current_task(), PROBE_THREAD_END);
	bpf_map_delete_elem(&threads, &key);
	return 0;
}

SEC("raw_tp/sched_process_exit")
int on_exit(void *context)
{
	return end_thread(bpf_get_current_pid_tgid());
}

/* The old program's spans will never end. */
SEC("raw_tp/sched_process_exec")
int on_exec(struct bpf_raw_tracepoint_args *context)
{
	return end_thread(context->args[1]);
}

SEC("raw_tp/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *parent = (void *)context->args[0], *child = (void *)context->args[1];

	if (BPF_CORE_READ(child, pid) != BPF_CORE_READ(child, tgid))
		return 0;

	__u32 parent_id = process_of(parent), id = id_of(child);

	if (!bpf_map_lookup_elem(&parents, &parent_id))
		bpf_map_delete_elem(&parents, &id); /* the pid may have been one of ours */
	else if (bpf_map_update_elem(&parents, &id, &(__u8){1}, BPF_ANY) ||
		 bpf_ringbuf_output(&forks, &id, sizeof(id), BPF_RB_FORCE_WAKEUP))
		__sync_fetch_and_add(&globals.lost_forks, 1);
	return 0;
}

#define NOTE_INTERRUPT(tracepoint, which, value)                                                   \
	SEC("raw_tp/" #tracepoint)                                                                 \
	int on_##tracepoint(void *context)                                                         \
	{                                                                                          \
		__u8 *inside = interrupts_here();                                                  \
                                                                                                   \
		if (inside)                                                                        \
			inside[which] = value;                                                     \
		return 0;                                                                          \
	}

NOTE_INTERRUPT(hrtimer_expire_exit, IN_TIMER, false)
NOTE_INTERRUPT(hrtimer_expire_entry, IN_TIMER, true)
NOTE_INTERRUPT(irq_handler_exit, IN_HARD_IRQ, false)
NOTE_INTERRUPT(irq_handler_entry, IN_HARD_IRQ, true)
NOTE_INTERRUPT(softirq_exit, IN_SOFT_IRQ, false)
NOTE_INTERRUPT(softirq_entry, IN_SOFT_IRQ, true)
