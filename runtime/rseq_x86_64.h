/* The sequences. x86 keeps stores in order, so whoever sees the head sees the slots. */
#pragma once

#include <linux/rseq.h>

#include "base/macros.h"

#define RSEQ_SIGNATURE 0x53053053 /* the one that glibc registers on x86 */

extern const ptrdiff_t glibc_rseq_offset IF_PRESENT;
extern const unsigned int glibc_rseq_size IF_PRESENT;

/* Finds the area that glibc registers for each thread, from 2.35 on. False if it does not. */
static inline bool rseq_locate(ptrdiff_t *offset)
{
	BIND_ANY_VERSION(glibc_rseq_offset, __rseq_offset);
	BIND_ANY_VERSION(glibc_rseq_size, __rseq_size);
	*offset = &glibc_rseq_offset ? glibc_rseq_offset : 0;
	return &glibc_rseq_size && glibc_rseq_size > 0;
}

/* Huge on a thread that has no area registered. */
static inline uint32_t rseq_cpu(void)
{
	uint32_t cpu;

	__asm__ volatile("movl %%fs:%c2(%1), %0"
			 : "=r"(cpu)
			 : "r"(rings.rseq_offset), "i"(offsetof(struct rseq, cpu_id)));
	return cpu;
}

/* clang-format off */

/* A sequence runs from label 1 to label 2. The kernel wants a signature before its way out. */
#define RSEQ_ENTER \
	".pushsection .data.rel.ro, \"aw\"\n" \
	".balign 32\n" \
	"3: .long 0, 0\n" \
	".quad 1f, 2f - 1f, 4f\n" \
	".popsection\n" \
	".pushsection .text.rseq_abort, \"ax\"\n" \
	".byte 0x0f, 0xb9, 0x3d\n" \
	".long %c[signature]\n" \
	"4: jmp %l[failed]\n" \
	".popsection\n" \
	"leaq 3b(%%rip), %%rax\n" \
	"movq %%rax, %%fs:%c[sequence](%[area])\n" \
	"1:\n"

/* With a ring in rcx and its head in r8, puts the slot's chunk in r9 and its index in r10. */
#define RSEQ_FIND_SLOT \
	"movq %%r8, %%r10\n" \
	"shrq $32, %%r10\n" \
	"movl %%r10d, %%r9d\n" \
	"shrl %[chunk_shift], %%r9d\n" \
	"andl %[chunk_mask], %%r9d\n" \
	"movzwl %c[chunks](%%rcx, %%r9, 2), %%r9d\n" \
	"andl %[slot_mask], %%r10d\n" \
	"decl %%r9d\n" \
	"cmpl %[pool_chunks], %%r9d\n" \
	"jae %l[failed]\n" \
	"shlq %[chunk_shift] + 3, %%r9\n" \
	"addq %[pool], %%r9\n"

#define RSEQ_OPERANDS \
	[area] "r"(rings.rseq_offset), [signature] "i"(RSEQ_SIGNATURE), \
	[sequence] "i"(offsetof(struct rseq, rseq_cs)), [cpu_id] "i"(offsetof(struct rseq, cpu_id)), \
	[memory] "m"(rings.first_ring), [pool] "m"(rings.pool), \
	[pool_chunks] "m"(rings.pool_chunks), [ring_size] "i"(sizeof(struct ring)), \
	[chunks] "i"(offsetof(struct ring, chunks)), [chunk_shift] "i"(CHUNK_SHIFT), \
	[chunk_mask] "i"(RING_CHUNKS - 1), [slot_mask] "i"(CHUNK_SLOTS - 1), \
	[step] "m"(rseq_step)

#define RSEQ_CLOBBERS "rax", "rcx", "rdx", "r8", "r9", "r10", "cc", "memory"

static const uint64_t rseq_step = UINT64_C(1) << 32;

_Static_assert(offsetof(struct ring, head) == 0,
	       "the sequences find a head by the CPU's number alone");

/* With a CPU in ecx, goes on as RSEQ_FIND_SLOT. Fails if the ring's last writer is another thread. */
#define RSEQ_FIND_OWN_SLOT \
	"cmpl %[cpus], %%ecx\n" \
	"jae %l[failed]\n" \
	"imulq %[ring_size], %%rcx\n" \
	"addq %[memory], %%rcx\n" \
	"movq (%%rcx), %%r8\n" \
	"cmpl %[tag], %%r8d\n" \
	"jne %l[failed]\n" \
	RSEQ_FIND_SLOT

/*
 * Stamps an entry into rax, and finds its slot. `keep` runs while rax has the whole stamp. If the
 * sequence fails, the slow path that follows corrects `own_cpu`.
 */
#define RSEQ_STAMP(keep) \
	"rdtsc\n" \
	"movl %%fs:%c[cpu_id](%[area]), %%ecx\n" \
	"movl %%ecx, %[own_cpu]\n" \
	RSEQ_FIND_OWN_SLOT \
	"shlq $32, %%rdx\n" \
	"orq %%rdx, %%rax\n" \
	keep \
	"shlq %[stamp_shift], %%rax\n" \
	"orq %[entry], %%rax\n"

#define RSEQ_COMMIT_ONE \
	"movq %%rax, (%%r9, %%r10, 8)\n" \
	"addq %[step], %%r8\n" \
	"movq %%r8, (%%rcx)\n" \
	"2:\n"

#define RSEQ_STAMP_OPERANDS \
	RSEQ_OPERANDS, [cpus] "i"(RING_CPUS), [tag] "m"(*(const uint32_t *)&mark->tag), \
	[own_cpu] "m"(*(const uint32_t *)&mark->cpu), \
	[entry] "r"(entry), [stamp_shift] "i"(ENTRY_STAMP_SHIFT)

/*
 * Stamps and commits an entry of one slot. Fails if it is interrupted, if it needs a new chunk, or
 * if the ring's last writer is another thread.
 */
static ALWAYS_INLINE bool rseq_put_one(uint64_t entry, struct thread_mark *mark)
{
	__asm__ goto(RSEQ_ENTER
		     RSEQ_STAMP("")
		     RSEQ_COMMIT_ONE
		     :
		     : RSEQ_STAMP_OPERANDS
		     : RSEQ_CLOBBERS
		     : failed);
	return true;
failed:
	return false;
}

/* The same, and gives the stamp. */
static ALWAYS_INLINE bool rseq_put_stamped(uint64_t entry, struct thread_mark *mark,
					   uint64_t *stamp) /* NOLINT(readability-non-const-*) */
{
	__asm__ goto(RSEQ_ENTER
		     RSEQ_STAMP("movq %%rax, (%[stamp])\n")
		     RSEQ_COMMIT_ONE
		     :
		     : RSEQ_STAMP_OPERANDS, [stamp] "r"(stamp)
		     : RSEQ_CLOBBERS
		     : failed);
	return true;
failed:
	return false;
}

/*
 * With the entry in rax, commits it and `head` more slots, which `fill` stores from 8(r9) on, and
 * then the fields. It fails if they pass the chunk's end. The last word that is copied overlaps the
 * one before it, so no byte past the fields is read.
 */
#define RSEQ_COMMIT_FIELDS(head, fill) \
	"leaq (%%r9, %%r10, 8), %%r9\n" \
	"leaq 23 + 8 * " #head "(%[last]), %%rdx\n" \
	"shrq $3, %%rdx\n" /* the slots that it takes */ \
	"addq %%rdx, %%r10\n" \
	"cmpq %[slot_mask] + 1, %%r10\n" \
	"ja %l[failed]\n" \
	"prefetchw 1024(%%r9)\n" /* the collector's core has the lines that come next */ \
	"movq %%rax, (%%r9)\n" \
	fill \
	"shlq $32, %%rdx\n" \
	"addq %%rdx, %%r8\n" \
	"xorl %%edx, %%edx\n" \
	"5:\n" \
	"movq (%[fields], %%rdx), %%rax\n" \
	"movq %%rax, 8 + 8 * " #head "(%%r9, %%rdx)\n" \
	"addq $8, %%rdx\n" \
	"cmpq %[last], %%rdx\n" \
	"jb 5b\n" \
	"movq (%[fields], %[last]), %%rax\n" \
	"movq %%rax, 8 + 8 * " #head "(%%r9, %[last])\n" \
	"movq %%r8, (%%rcx)\n" \
	"2:\n"

/* The same, with at least 8 bytes after that slot. */
static ALWAYS_INLINE bool rseq_put_event(uint64_t entry, struct thread_mark *mark,
					 const void *fields, uint64_t size)
{
	__asm__ goto(RSEQ_ENTER
		     RSEQ_STAMP("")
		     RSEQ_COMMIT_FIELDS(0, "")
		     :
		     : RSEQ_STAMP_OPERANDS, [fields] "r"(fields), [last] "r"(size - 8)
		     : RSEQ_CLOBBERS
		     : failed);
	return true;
failed:
	return false;
}

/*
 * The same, with one word before those bytes and with no stamp. So it also fails unless the entry
 * comes right after the thread's latest.
 */
static ALWAYS_INLINE bool rseq_put_unstamped(uint64_t entry, struct thread_mark *mark, uint64_t first,
					     const void *fields, uint64_t size)
{
	__asm__ goto(RSEQ_ENTER
		     "movl %%fs:%c[cpu_id](%[area]), %%ecx\n"
		     "cmpl %[own_cpu], %%ecx\n"
		     "jne %l[failed]\n"
		     RSEQ_FIND_OWN_SLOT
		     "movq %[entry], %%rax\n"
		     RSEQ_COMMIT_FIELDS(1, "movq %[first], %%rax\nmovq %%rax, 8(%%r9)\n")
		     :
		     : RSEQ_STAMP_OPERANDS, [first] "rm"(first), [fields] "r"(fields),
		       [last] "r"(size - 8)
		     : RSEQ_CLOBBERS
		     : failed);
	return true;
failed:
	return false;
}

/* Commits the slots between two heads, if this is still `cpu` and its ring is still at `head`. */
static ALWAYS_INLINE bool rseq_put_many(uint32_t cpu, uint64_t head, uint64_t new_head,
					const uint64_t *slots)
{
	__asm__ goto(RSEQ_ENTER
		     "movl %%fs:%c[cpu_id](%[area]), %%ecx\n"
		     "cmpl %[cpu], %%ecx\n"
		     "jne %l[failed]\n"
		     "imulq %[ring_size], %%rcx\n"
		     "addq %[memory], %%rcx\n"
		     "movq (%%rcx), %%r8\n"
		     "cmpq %[head], %%r8\n"
		     "jne %l[failed]\n"
		     "movq %[slots], %%rdx\n"
		     "5:\n"
		     RSEQ_FIND_SLOT
		     "movq (%%rdx), %%rax\n"
		     "movq %%rax, (%%r9, %%r10, 8)\n"
		     "addq $8, %%rdx\n"
		     "addq %[step], %%r8\n"
		     "movq %[new_head], %%rax\n"
		     "xorq %%r8, %%rax\n"
		     "shrq $32, %%rax\n"
		     "jnz 5b\n"
		     "movq %[new_head], %%rax\n"
		     "movq %%rax, (%%rcx)\n"
		     "2:\n"
		     :
		     : RSEQ_OPERANDS, [cpu] "rm"(cpu), [head] "rm"(head), [new_head] "rm"(new_head),
		       [slots] "rm"(slots)
		     : RSEQ_CLOBBERS
		     : failed);
	return true;
failed:
	return false;
}

/* clang-format on */
