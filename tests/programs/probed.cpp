// A program with no evtap in it. It does each line of stdin, "WHAT COUNT", and then prints
// whether its probes are on, and the nanoseconds that it took.
#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

#include <chrono>
#include <csetjmp>
#include <dlfcn.h>
#include <fstream>
#include <iostream>
#include <map>
#include <stdexcept>
#include <sys/wait.h>
#include <thread>
#include <ucontext.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, used))
#define SEMAPHORE(name)                                                                            \
	volatile unsigned short shop_##name##_semaphore __attribute__((section(".probes")))
#define FIRE(name)                                                                                 \
	if (shop_##name##_semaphore)                                                               \
	DTRACE_PROBE(shop, name)

SEMAPHORE(order__start);
SEMAPHORE(order__done);
SEMAPHORE(order__abort);

static volatile long sink;
static std::jmp_buf landing;
static ucontext_t outside, inside;

extern "C" {
KEPT void leaf(long n)
{
	sink = n;
}
KEPT void nap(long ms)
{
	usleep(ms * 1000);
	sink = 0;
}
KEPT void hand_over(long ms)
{
	nap(ms + 1);
}
KEPT void call_leaves()
{
	for (long n = 0; n < 100; n++)
		leaf(n);
	sink = 0;
}
KEPT void pass_on(long n)
{
	leaf(n + 1);
}
KEPT void relay(long n)
{
	leaf(n + getuid());
}
KEPT void count_down()
{
	while (sink-- > 0)
		continue;
}
KEPT void descend(long depth)
{
	if (depth > 1)
		descend(depth - 1);
	sink = depth;
}
KEPT void jump_if(long odd)
{
	if (odd % 2)
		std::longjmp(landing, 1);
	sink = 0;
}
KEPT void pause_inside()
{
	swapcontext(&inside, &outside);
	sink = 0;
}
KEPT void await_byte(int fd)
{
	char byte;
	sink = read(fd, &byte, 1);
}

KEPT void spin(long ms)
{
	timespec from, now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &from);
	do
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	while ((now.tv_sec - from.tv_sec) * 1000000000 + now.tv_nsec - from.tv_nsec < ms * 1000000);
}

KEPT long choose(long n)
{
	switch (n % 6) {
	case 0:
		return sink + 3;
	case 1:
		return sink * sink;
	case 2:
		return sink = 7;
	case 3:
		return sink ^ n;
	case 4:
		return sink / 5;
	default:
		return -sink;
	}
}
}

// In assembly, as what a compiler makes of tail calls and cold code depends on its flags.
extern "C" {
void forward(long ms); // only jumps to nap()
void split(long odd);  // returns from a cold part if `odd` is odd
// For each of x86's conditions: sets the flags, and jumps to another function if it holds.
extern void (*const branches[16])(long flags);
}
asm(R"(
.macro function name
	.type \name, @function
\name:	.cfi_startproc
.endm
.macro end name
	.cfi_endproc
	.size \name, . - \name
.endm

.pushsection .text
function forward
	jmp nap
end forward

function split
	push %rbx
	.cfi_def_cfa_offset 16
	test $1, %dil
	jnz split.cold
	pop %rbx
	.cfi_def_cfa_offset 8
	ret
end split
function split.cold
	.cfi_def_cfa_offset 16
	test $2, %dil
	js 1f
	pop %rbx
	.cfi_def_cfa_offset 8
	ret
	.cfi_def_cfa_offset 16
1:	call abort@PLT
end split.cold
function elsewhere
	ret
end elsewhere

.pushsection .data.rel.ro, "aw"
.balign 8
branches:
.popsection
.irp code, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
function branch_\code
	push %rdi
	popf
	.byte 0x0f, 0x80 + \code
	.long elsewhere - . - 4
	push %rax
	call getpid@PLT
	pop %rax
	ret
end branch_\code
.pushsection .data.rel.ro
	.quad branch_\code
.popsection
.endr
.popsection
)");

namespace shop
{
KEPT void check(long n)
{
	if (n % 2)
		throw std::runtime_error("odd");
	sink = n;
}
} // namespace shop

static void order(bool starts, bool is_done, bool aborts)
{
	if (starts)
		FIRE(order__start);
	if (is_done)
		FIRE(order__done);
	if (aborts)
		FIRE(order__abort);
}

static void throw_and_catch(long n)
{
	try {
		shop::check(n);
	} catch (const std::runtime_error &) {
		sink = 0;
	}
}

static void jump_and_land(long n)
{
	if (!setjmp(landing))
		jump_if(n);
}

// The bits of `n` choose the carry, parity, zero, sign and overflow flags.
static void branch(long n)
{
	long flags = (n & 1) | (n & 2) << 1 | (n & 12) << 4 | (n & 16) << 7;

	for (auto function : branches)
		function(flags);
}

static void switch_stacks(long)
{
	static char stack[1 << 16];

	getcontext(&inside);
	inside.uc_stack = {stack, 0, sizeof(stack)};
	inside.uc_link = &outside;
	makecontext(&inside, pause_inside, 0);
	swapcontext(&outside, &inside);
	leaf(0);
	swapcontext(&outside, &inside);
}

static bool main_thread_sleeps()
{
	std::string pid, name, state;

	std::ifstream("/proc/self/stat") >> pid >> name >> state;
	return state == "S";
}

static void be_woken(long)
{
	int ends[2];

	if (pipe(ends))
		return;
	std::thread waker([&] {
		pthread_setname_np(pthread_self(), "courier");
		while (!main_thread_sleeps())
			usleep(1000);
		usleep(50000);
		sink = write(ends[1], "", 1);
	});
	await_byte(ends[0]);
	waker.join();
	close(ends[0]);
	close(ends[1]);
}

// The parent waits, and the child takes the lines until "exit".
static void fork_and_wait(long)
{
	if (fork())
		wait(nullptr);
}

static void compress(long n)
{
	static void *bound = dlsym(dlopen("libz.so.1", RTLD_NOW), "compressBound");

	sink = reinterpret_cast<long (*)(long)>(bound)(n);
}

int main()
{
	const std::map<std::string, void (*)(long)> jobs = {
		{"leaf", leaf},
		{"call_leaves", [](long) { call_leaves(); }},
		{"pass_on", pass_on},
		{"relay", relay},
		{"count_down",
		 [](long) {
			 sink = 50;
			 count_down();
		 }},
		{"nap", [](long) { nap(20); }},
		{"spin", [](long) { spin(20); }},
		{"hand_over", [](long) { hand_over(20); }},
		{"descend", [](long) { descend(10); }},
		{"choose", [](long n) { sink = choose(n); }},
		{"forward", [](long) { forward(20); }},
		{"split", split},
		{"branch", branch},
		{"thread", [](long n) { std::thread(leaf, n).join(); }},
		{"throw", throw_and_catch},
		{"jump", jump_and_land},
		{"switch", switch_stacks},
		{"woken", be_woken},
		{"libc", [](long) { sink = getppid(); }},
		{"compress", compress},
		{"order", [](long) { order(true, true, false); }},
		{"start", [](long) { order(true, false, false); }},
		{"done", [](long) { order(false, true, false); }},
		{"abort", [](long) { order(true, false, true); }},
		{"fork", fork_and_wait},
		{"exit", [](long) { _exit(0); }},
	};
	std::string what;

	for (long count; std::cin >> what >> count;) {
		auto job = count ? jobs.at(what) : nullptr;
		auto from = std::chrono::steady_clock::now();

		for (long n = 0; n < count; n++)
			job(n);
		std::cout << shop_order__start_semaphore << ' '
			  << (std::chrono::steady_clock::now() - from).count() << std::endl;
	}
}
