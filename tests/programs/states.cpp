// Spans whose states and lengths the program knows by its own clocks. It takes a scene from each
// line of stdin, and prints a line for each span: its name, its length and its CPU time.
#include <coroutine>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <evtap.h>
#include <mutex>
#include <sched.h>
#include <sys/prctl.h>
#include <thread>
#include <ucontext.h>
#include <unistd.h>

static const long MS = 1000000;

static long read_clock(clockid_t clock)
{
	timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

// Lies just inside a scope.
struct stopwatch {
	const char *name;
	long start_ns = read_clock(CLOCK_MONOTONIC), cpu_ns = read_clock(CLOCK_THREAD_CPUTIME_ID);

	~stopwatch()
	{
		printf("%s %ld %ld\n", name, read_clock(CLOCK_MONOTONIC) - start_ns,
		       read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_ns);
	}
};

#define TIMED(name)                                                                                \
	EVTAP_SCOPE(name);                                                                         \
	const stopwatch watch = {name}

static void burn(long length_ns)
{
	const long end_ns = read_clock(CLOCK_THREAD_CPUTIME_ID) + length_ns;

	while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end_ns)
		continue;
}

static void nap()
{
	TIMED("nap");
	usleep(150000);
}

static void contend()
{
	std::mutex lock;

	lock.lock();
	std::thread waiter([&] {
		pthread_setname_np(pthread_self(), "waiter");
		TIMED("lock");
		const std::lock_guard<std::mutex> held(lock);
	});
	nap();
	lock.unlock();
	waiter.join();
}

// Shares one CPU with two threads that do the same.
static void starve()
{
	cpu_set_t before, one;

	sched_getaffinity(0, sizeof(before), &before);
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	std::thread rivals[] = {std::thread(burn, 60 * MS), std::thread(burn, 60 * MS)};
	{
		TIMED("starve");
		burn(60 * MS);
	}
	for (std::thread &rival : rivals)
		rival.join();
	sched_setaffinity(0, sizeof(before), &before);
}

static ucontext_t scheduler, contexts[3];

static void in_context(int index)
{
	TIMED("request");
	swapcontext(&contexts[index], &scheduler);
}

static void make_context(int i)
{
	static char stacks[3][1 << 16];

	getcontext(&contexts[i]);
	contexts[i].uc_stack = {stacks[i], 0, sizeof(stacks[i])};
	contexts[i].uc_link = &scheduler;
	makecontext(&contexts[i], reinterpret_cast<void (*)()>(in_context), 1, i);
}

// They start 20 ms apart, and end in the same order.
static void switch_contexts()
{
	for (int i = 0; i < 3; i++) {
		make_context(i);
		swapcontext(&scheduler, &contexts[i]);
		usleep(20000);
	}
	for (ucontext_t &context : contexts) {
		swapcontext(&scheduler, &context);
		usleep(20000);
	}
}

struct task {
	struct promise_type {
		task get_return_object()
		{
			return {std::coroutine_handle<promise_type>::from_promise(*this)};
		}
		static std::suspend_never initial_suspend()
		{
			return {};
		}
		static std::suspend_never final_suspend() noexcept
		{
			return {};
		}
		void return_void()
		{
		}
		void unhandled_exception()
		{
		}
	};
	std::coroutine_handle<> handle;
};

static task serve()
{
	TIMED("request");
	co_await std::suspend_always();
}

// Likewise, and the second ends on another thread.
static void await_tasks()
{
	task tasks[3];

	for (task &next : tasks) {
		next = serve();
		usleep(20000);
	}
	tasks[0].handle.resume();
	usleep(20000);
	std::thread(tasks[1].handle).join();
	usleep(20000);
	tasks[2].handle.resume();
}

int main()
{
	EVTAP_MARK("ready");
	for (char scene[32]; scanf("%31s", scene) == 1;) {
		if (!strcmp(scene, "nap"))
			nap();
		else if (!strcmp(scene, "contend"))
			contend();
		else if (!strcmp(scene, "starve"))
			starve();
		else if (!strcmp(scene, "contexts"))
			switch_contexts();
		else if (!strcmp(scene, "tasks"))
			await_tasks();
		else if (!strcmp(scene, "hide"))
			prctl(PR_SET_DUMPABLE, 0);
		puts("done");
		fflush(stdout);
	}
}
