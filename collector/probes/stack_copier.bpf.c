/*
 * Runs at each tick of a CPU's clock event, and copies what the command needs to walk the stacks of
 * the thread that was running. It judges little: the command checks all that it gets.
 */
#include <linux/bpf.h>
#include <stdbool.h>

#include <asm/ptrace.h>
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "collector/probes/kernel_types.h"
#include "collector/probes/stack_copier.h"
#include "runtime/stacks/haskell_layout.h"

#define WORD 8
#define PAGE_BYTES 4096
#define REGION_BYTES_MAX (32u << 10)
#define STACK_PAGES 8
#define CALLEE_PAGES                                                                               \
	2 /* where Haskell's registers are still in place, little C is on the stack                \
	   */
#define CHUNK_HEAD_BYTES (PROFILED_HEADER_BYTES + 2 * WORD)
#define INNER_CHUNKS 3
#define USER_CS_64 0x33

char licence[] SEC("license") = "Dual BSD/GPL";

struct sample_draft {
	struct copied_sample head;
	__u8 regions[COPIED_BYTES_MAX + sizeof(struct copied_region) + REGION_BYTES_MAX];
};

struct copier_globals globals;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 32 << 20);
} samples SEC(".maps");

/* The command makes one for each CPU. They are too large for a per-CPU array. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct sample_draft));
} drafts SEC(".maps");

/* By thread: its capability, for the times when C code has the register in use. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, __u32);
	__type(value, __u64);
} caps SEC(".maps");

/* 0 if it cannot be read. */
static __always_inline __u64 word_at(__u64 address)
{
	__u64 word;

	bpf_probe_read_user(&word, WORD, (const void *)address);
	return word;
}

static __always_inline struct sample_draft *own_draft(void)
{
	const __u32 cpu = bpf_get_smp_processor_id();

	return bpf_map_lookup_elem(&drafts, &cpu);
}

/* It is global so that the verifier checks it once. Returns whether it added the region. */
__noinline int add_region(__u64 address, __u64 size)
{
	struct sample_draft *draft = own_draft();
	const __u64 at = draft ? draft->head.size : COPIED_BYTES_MAX;

	if (at >= COPIED_BYTES_MAX || size > REGION_BYTES_MAX)
		return false;

	struct copied_region *region = (void *)(draft->regions + at);

	if (bpf_probe_read_user(region + 1, size, (const void *)address) || size % WORD ||
	    at + sizeof(*region) + size > COPIED_BYTES_MAX)
		return false;
	*region = (struct copied_region){address, size};
	draft->head.size = at + sizeof(*region) + size;
	return true;
}

/* A read fails as a whole if a page is absent, as past the stack's end. */
static __always_inline void add_c_stack(__u64 rsp, __u32 pages_max)
{
	__u64 size = PAGE_BYTES - rsp % PAGE_BYTES, word;

	for (__u32 i = 1; i < pages_max && !bpf_probe_read_user(&word, WORD, (void *)(rsp + size));
	     i++)
		size += PAGE_BYTES;
	if (!add_region(rsp, size & -WORD))
		add_region(rsp, 0);
}

/* Whether the thread that it runs points back to it. */
__noinline int is_running_cap(__u64 cap)
{
	const __u64 tso = word_at(cap + CAP_CURRENT_TSO);

	for (__u32 at = TSO_CAP_LEAST; tso && at <= TSO_CAP_MAX; at += WORD) {
		if (word_at(tso + at) == cap)
			return true;
	}
	return false;
}

/* Adds its two ends, and its frames if a walk will want them. Returns the older chunk, or 0. */
__noinline __u64 add_chunk(__u64 chunk, __u64 header_bytes, __u64 index, __u64 sp)
{
	const __u64 low = chunk + header_bytes + 2 * WORD;
	const __u64 end = low + (__u64)(__u32)word_at(chunk + header_bytes) * WORD;
	const __u64 older = word_at(end - WORD);
	const bool has_older = word_at(older) == word_at(chunk);

	if (!add_region(chunk, CHUNK_HEAD_BYTES) || !add_region(end - 2 * WORD, 2 * WORD))
		return 0;
	if (index)
		sp = word_at(chunk + header_bytes + WORD);
	if (sp < low || sp >= end)
		sp = low;
	if (index < INNER_CHUNKS || !has_older)
		add_region(sp, end - sp);
	return has_older ? older : 0;
}

/* A profiled build has longer headers. Where the first chunk's address would be, it has none. */
static __always_inline void add_haskell_stack(__u64 cap, __u64 sp)
{
	const __u64 tso = word_at(cap + CAP_CURRENT_TSO);
	const __u64 plain = word_at(tso + HEADER_BYTES + TSO_STACK_AFTER_HEADER);
	const bool is_plain = (__u32)word_at(word_at(plain) - WORD) == STACK_CLOSURE_TYPE;
	const __u64 header_bytes = is_plain ? HEADER_BYTES : PROFILED_HEADER_BYTES;
	__u64 chunk = word_at(tso + header_bytes + TSO_STACK_AFTER_HEADER);

	if (!add_region(cap + CAP_CURRENT_TSO, WORD) || !add_region(tso, TSO_CAP_MAX + WORD))
		return;
	for (__u32 i = 0; chunk && i < COPIED_CHUNKS_MAX; i++)
		chunk = add_chunk(chunk, header_bytes, i, sp);
}

SEC("perf_event")
int on_tick(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct sample_draft *draft = own_draft();
	struct bpf_pidns_info ids;
	struct pt_regs user;

	/* These are the thread's own registers, even if it is in a system call. */
	if (!draft ||
	    bpf_get_ns_current_pid_tgid(globals.namespace_device, globals.namespace_inode, &ids,
					sizeof(ids)) ||
	    ids.tgid != globals.pid ||
	    bpf_probe_read_kernel(&user, sizeof(user), (void *)bpf_task_pt_regs(task)) ||
	    (__u16)user.cs != USER_CS_64 || !user.rip)
		return 0;

	const __u64 cap = user.r13 - CAP_REGISTERS;
	const bool has_registers = is_running_cap(cap);

	if (has_registers)
		bpf_map_update_elem(&caps, &ids.pid, &cap, BPF_ANY);

	const __u64 *known_cap = bpf_map_lookup_elem(&caps, &ids.pid);

	draft->head = (struct copied_sample){
		bpf_ktime_get_ns(),
		BPF_CORE_READ(task, self_exec_id),
		{user.rax, user.rdx, user.rcx, user.rbx, user.rsi, user.rdi, user.rbp, user.rsp,
		 user.r8, user.r9, user.r10, user.r11, user.r12, user.r13, user.r14, user.r15,
		 user.rip},
		known_cap ? *known_cap : 0,
		ids.pid,
	};
	bpf_get_current_comm(draft->head.comm, sizeof(draft->head.comm));
	add_c_stack(user.rsp, has_registers ? CALLEE_PAGES : STACK_PAGES);
	if (draft->head.cap)
		add_haskell_stack(draft->head.cap, has_registers ? user.rbp : 0);

	const __u64 size = draft->head.size;

	if (size > COPIED_BYTES_MAX ||
	    bpf_ringbuf_output(&samples, draft, sizeof(draft->head) + size, BPF_RB_NO_WAKEUP))
		__sync_fetch_and_add(&globals.lost, 1);
	return 0;
}
