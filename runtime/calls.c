/*
 * A signal handler may interrupt a hook anywhere, and may never return. So a frame is pushed before
 * its BEGIN and popped after its END: at worst it is ended twice, which does no harm.
 */
#include "runtime/calls.h"

#include <limits.h>
#include <pthread.h>
#include <string.h>

#include "base/thread.h"
#include "runtime/call_stacks.h"
#include "runtime/emit_thread.h"
#include "runtime/functions.h"

#define FRAME_WORDS_NEAR 32 /* so far above the stack pointer, it is always safe to read */

/* Where the hook's own return address lies, or would on x86. */
#define HOOK_SLOT() ((uintptr_t)__builtin_dwarf_cfa() - sizeof(void *))

/* The linker's, for this library's code. */
extern const char image_start[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));
extern const char code_end[] __asm__("_etext") __attribute__((visibility("hidden")));

static const struct call_frame no_frame;

/*
 * A stack starts with an empty frame. One more may follow `last`: it has no function, and stands
 * for all the calls that are too deep.
 */
static _Thread_local struct {
	struct call_frame *top, *last;
	struct call_frame *stacks[CALL_STACK_SIZES]; /* it uses the last of those that it has */
	uint8_t stack_count;
	uint8_t exit_rounds;
	bool ignored;
} self __attribute__((tls_model("initial-exec"))) = {(struct call_frame *)&no_frame,
						     (struct call_frame *)&no_frame};

static uint32_t depth_max;
static pthread_key_t exit_key;

static struct call_frame *bottom(void)
{
	return self.stack_count ? self.stacks[self.stack_count - 1] : self.top;
}

/* The analyzer has abandoned this thread's spans. Starts those of the frames up to `top` anew. */
static bool reopen(const struct call_frame *top)
{
	const uint32_t epoch = emit_epoch();

	if (epoch == NO_EPOCH)
		return false;
	atomic_store_explicit(&thread_open_epoch, epoch, memory_order_relaxed);
	for (const struct call_frame *frame = bottom() + 1; frame <= top && thread_is_whole();
	     frame++) {
		if (frame->site)
			emit_numbered(EVTAP_KIND_BEGIN, frame->site);
	}
	return thread_is_whole();
}

static NOINLINE void call_emit_slowly(unsigned int kind, const struct call_frame *frame)
{
	if (thread_is_whole() || reopen(kind == EVTAP_KIND_BEGIN ? frame - 1 : frame))
		emit_numbered(kind, frame->site);
}

static ALWAYS_INLINE bool call_emit_quickly(unsigned int kind, uint32_t site)
{
	return !site || likely(thread_is_whole() && emit_quickly(kind, site));
}

static NOINLINE void pop_slowly(struct call_frame *top)
{
	call_emit_slowly(EVTAP_KIND_END, top);
	self.top = top - 1;
}

static ALWAYS_INLINE void pop(struct call_frame *top)
{
	if (call_emit_quickly(EVTAP_KIND_END, top->site))
		self.top = top - 1;
	else
		pop_slowly(top);
}

/* A frame that was inlined into `live` may have been left long ago, with nothing to show for it. */
static void skip_to(const struct call_frame *live)
{
	for (ptrdiff_t count = self.top - live; count > 0; count--) {
		struct call_frame *top = self.top;

		if (top->site && (thread_is_whole() || reopen(top)))
			emit_skipped(top->site, top->slot == live->slot);
		self.top = top - 1;
	}
}

static ALWAYS_INLINE void push(struct call_frame *top, struct call_frame frame)
{
	if (atomic_load_explicit(&rings.memory->sites.muted[frame.site], memory_order_relaxed))
		frame.site = 0;
	/* Stored twice: a handler that comes before the push uses this place, and after it looks.
	 */
	top[1].slot = frame.slot;
	atomic_signal_fence(memory_order_seq_cst);
	self.top = ++top;
	atomic_signal_fence(memory_order_seq_cst);
	*top = frame;
	if (!call_emit_quickly(EVTAP_KIND_BEGIN, frame.site))
		call_emit_slowly(EVTAP_KIND_BEGIN, top);
}

/* Moves to a larger stack. The old one is kept, as an interrupted hook may still write to it. */
static bool grow(void)
{
	const size_t depth = self.top - bottom();
	const unsigned int size = self.stack_count;
	struct call_frame *stack = depth < depth_max ? call_stack_take(size) : NULL;

	if (!stack) {
		if (depth < depth_max || depth == CALLS_DEPTH_MAX)
			member_set(rings_own_slot(), MEMBER_CROWDED);
		return false;
	}
	memcpy(stack, bottom(), (depth + 1) * sizeof(*stack));
	self.stacks[size] = stack;
	self.stack_count = size + 1;
	self.top = stack + depth;
	self.last = stack + min_u64(depth_max, call_stack_frames(size) - 2);
	return true;
}

/* Waits for the last round of destructors, as the others may be instrumented. */
static void on_thread_exit(void *value)
{
	skip_to(bottom());
	if (++self.exit_rounds < PTHREAD_DESTRUCTOR_ITERATIONS - 1) {
		pthread_setspecific(exit_key, value);
		return;
	}
	self.ignored = true;
	self.top = self.last = (struct call_frame *)&no_frame;
	atomic_signal_fence(memory_order_seq_cst);
	for (; self.stack_count; self.stack_count--)
		call_stack_give(self.stack_count - 1, self.stacks[self.stack_count - 1]);
}

bool calls_start(void)
{
	struct call_frame *const top = self.top;

	if (self.ignored || thread_is_ours())
		return false;
	self.ignored = true;
	self.top = (struct call_frame *)&no_frame;
	atomic_signal_fence(memory_order_seq_cst);

	bool ready = calls_may_start();

	if (ready)
		pthread_setspecific(exit_key, &self);
	atomic_signal_fence(memory_order_seq_cst);
	self.top = top;
	self.ignored = false;
	return ready;
}

#ifdef __x86_64__
/* The stack pointer will not do: by it, a function with a large frame seems inside its sibling. */
static uintptr_t find_slot(struct hook_site *hook, const uintptr_t *sp, uintptr_t call_site)
	__attribute__((no_sanitize("address")));

static uintptr_t find_slot(struct hook_site *hook, const uintptr_t *sp, uintptr_t call_site)
{
	size_t words = atomic_load_explicit(&hook->frame_words, memory_order_relaxed);

	/* After an alloca(), the hint may point past the end of the stack. */
	if ((words < FRAME_WORDS_NEAR || (uintptr_t)&sp[words] <= self.top->slot) &&
	    sp[words] == call_site)
		return (uintptr_t)&sp[words];
	for (words = 0; sp[words] != call_site;)
		words++;
	atomic_store_explicit(&hook->frame_words, words, memory_order_relaxed);
	return (uintptr_t)&sp[words];
}

/* Such a function may be on another stack, and returns to a call of rt_sigreturn. */
static bool is_signal_handler(uintptr_t call_site)
{
	static const uint8_t code[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};
	size_t same = 0;

	while (call_site && same < sizeof(code) && ((const uint8_t *)call_site)[same] == code[same])
		same++;
	return same == sizeof(code);
}
#else
#define find_slot(hook, sp, call_site) ((uintptr_t)(sp))
#define is_signal_handler(call_site) false
#endif

/*
 * The innermost frame that is still open when `next` starts. Of those that lie no higher on the
 * stack than it does, only the ones that it was inlined into can be.
 */
static ALWAYS_INLINE const struct call_frame *find_caller(const struct call_frame *top,
							  struct call_frame next)
{
	const struct call_frame *caller = top;

	for (; top->slot <= next.slot && top->slot; top--) {
		if (top->call_site != next.call_site ||
		    (top->pc == next.pc && top->function == next.function))
			caller = top - 1;
	}
	return caller;
}

static NOINLINE void enter_slowly(uintptr_t function, uintptr_t call_site, uintptr_t pc,
				  const uintptr_t *sp)
{
	if (self.top == &no_frame && !(calls_start() && grow()))
		return;

	struct hook_site spare, *hook = hook_site_get(function, pc, &spare);
	struct call_frame frame = {function, find_slot(hook, sp, call_site), call_site, pc,
				   hook->site};
	const struct call_frame *caller = find_caller(self.top, frame);

	if (caller != self.top && !is_signal_handler(call_site))
		skip_to(caller);
	if (self.top > self.last)
		return;
	if (self.top == self.last && !grow())
		frame.function = frame.site = 0;
	push(self.top, frame);
}

__attribute__((visibility("default"), no_sanitize("address"))) void
__cyg_profile_func_enter(void *address, void *return_address)
{
	const uintptr_t function = (uintptr_t)address, call_site = (uintptr_t)return_address;
	const uintptr_t pc = (uintptr_t)__builtin_return_address(0);
	const uintptr_t *const sp = __builtin_dwarf_cfa();
	struct call_frame *const top = self.top;

	/* We may be the caller, of the host's own malloc() or clock_gettime(). */
	if (unlikely(call_site >= (uintptr_t)image_start && call_site < (uintptr_t)code_end))
		return;
	if (likely(top != &no_frame)) {
		const struct hook_site *hook = hook_site_at(pc, 0);
		const uintptr_t *slot =
			sp + atomic_load_explicit(&hook->frame_words, memory_order_relaxed);

		if (likely(hook_site_matches(hook, function, pc) && (uintptr_t)slot <= top->slot &&
			   *slot == call_site)) {
			struct call_frame frame = {function, (uintptr_t)slot, call_site, pc,
						   hook->site};

			if (unlikely(top > self.last) && frame.slot < top->slot)
				return;
			if (likely(top < self.last && find_caller(top, frame) == top)) {
				push(top, frame);
				return;
			}
		}
	}
	enter_slowly(function, call_site, pc, sp);
}

/* A function that jumps to the hook has given up its stack frame, and the hook has its slot. */
static struct call_frame *find_returning(uintptr_t function, uintptr_t slot, bool jumped)
{
	struct call_frame *found = NULL;

	for (struct call_frame *frame = self.top; frame->slot; frame--) {
		if (frame->function != function)
			continue;
		if (jumped ? frame->slot == slot : frame->slot > slot)
			return frame;
		if (jumped && frame->slot < slot && (!found || frame->slot > found->slot))
			found = frame;
	}
	return found;
}

static NOINLINE void exit_slowly(uintptr_t function, uintptr_t slot, bool jumped)
{
	if (self.top > self.last && jumped && slot == self.top->slot && self.top[-1].slot != slot) {
		self.top--;
		return;
	}

	const struct call_frame *frame = find_returning(function, slot, jumped);

	if (frame) {
		skip_to(frame);
		pop(self.top);
	}
}

__attribute__((visibility("default"))) void __cyg_profile_func_exit(void *address,
								    void *return_address)
{
	const bool jumped = __builtin_return_address(0) == return_address;
	const uintptr_t function = (uintptr_t)address, slot = HOOK_SLOT();
	struct call_frame *const top = self.top;

	if (unlikely((const char *)return_address >= image_start &&
		     (const char *)return_address < code_end))
		return;
	if (likely(top->function == function && (top - jumped)->slot > slot))
		pop(top);
	else if (top->function || slot >= top->slot)
		exit_slowly(function, slot, jumped);
}

void calls_end_all(void)
{
	while (self.top != bottom())
		pop(self.top);
}

int calls_init(uint32_t depth, const char *program_path)
{
	int err = functions_init(program_path);

	depth_max = depth ? depth : CALLS_DEPTH_MAX;
	err = err ? err : call_stacks_init();
	return err ? err : -pthread_key_create(&exit_key, on_thread_exit);
}
