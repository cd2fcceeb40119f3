#include "collector/rings/native_threads.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/proc.h"
#include "base/syscalls.h"

#define SWEEP_NS (100 * NS_PER_MS)
#define CHECK_GAP_MAX_NS (2 * NS_PER_S)

/* A name costs three system calls. Past this many, a thread goes by its process's for a while. */
#define NAMES_PER_SWEEP 128

#define THREADS_MAX 65536 /* more than the analyzer follows */

/* Leaves `name` alone if the thread has gone. */
static void read_name(pid_t pid, uint32_t tid, char name[THREAD_NAME_SIZE])
{
	char text[THREAD_NAME_SIZE + 1];
	size_t length = proc_read(proc_path(pid, "task/%u/comm", tid).text, text, sizeof(text));

	if (length) {
		text[length - 1] = '\0';
		memcpy(name, text, length);
	}
}

static int announce(const struct native_thread *thread, struct stream *stream, uint64_t time_ns)
{
	const struct strview name = {thread->name, strlen(thread->name)};

	return stream_add(stream, time_ns, PAYLOAD(native_thread, thread->tid, name));
}

int native_threads_touch(struct native_threads *threads, uint32_t tid, struct stream *stream,
			 uint64_t time_ns)
{
	struct native_thread *thread = map_get(&threads->by_tid, tid);

	if (thread) {
		thread->active = true;
		return 0;
	}
	if (threads->by_tid.count >= THREADS_MAX)
		return 0;
	thread = malloc(sizeof(*thread));
	if (!thread || !buffer_append(&threads->by_age, &thread, sizeof(thread))) {
		free(thread);
		return -ENOMEM;
	}
	*thread = (struct native_thread){.tid = tid, .active = true, .seen_ns = time_ns};
	memcpy(thread->name, threads->process_name, THREAD_NAME_SIZE);
	if (threads->names_read++ < NAMES_PER_SWEEP)
		read_name(threads->pid, tid, thread->name);
	return map_put(&threads->by_tid, tid, thread) ? announce(thread, stream, time_ns) : -ENOMEM;
}

static bool is_alive(const struct native_threads *threads, uint32_t tid)
{
	return !threads->pid || !sys_tgkill(threads->pid, tid, 0) || errno != ESRCH;
}

bool native_threads_may_have(const struct native_threads *threads, uint32_t tid)
{
	return map_get(&threads->by_tid, tid) || (threads->pid && is_alive(threads, tid));
}

int native_threads_end_all(struct native_threads *threads, struct stream *stream, uint64_t time_ns)
{
	struct native_thread **all = BUFFER_ITEMS(&threads->by_age, struct native_thread *);
	int err = 0;

	for (size_t i = 0; !err && i < BUFFER_COUNT(&threads->by_age, struct native_thread *); i++)
		err = stream_add(stream, time_ns, PAYLOAD(native_thread_end, all[i]->tid));
	native_threads_finish(threads);
	return err;
}

static int refresh_name(pid_t pid, struct native_thread *thread, struct stream *stream,
			uint64_t now_ns)
{
	struct native_thread before = *thread;

	/* A young thread may still be setting itself up. */
	thread->active = now_ns - thread->seen_ns < CHECK_GAP_MAX_NS;
	read_name(pid, thread->tid, thread->name);
	return strcmp(before.name, thread->name) ? announce(thread, stream, now_ns) : 0;
}

int native_threads_sweep(struct native_threads *threads, struct stream *stream, uint64_t now_ns,
			 uint64_t read_ns)
{
	const bool last = read_ns == TIME_NEVER;

	if (now_ns < threads->next_sweep_ns && !last)
		return 0;

	struct native_thread **all = BUFFER_ITEMS(&threads->by_age, struct native_thread *);
	unsigned int names_read = 0;
	size_t kept = 0;
	int err = 0;

	for (size_t i = 0; i < BUFFER_COUNT(&threads->by_age, struct native_thread *); i++) {
		struct native_thread *thread = all[i];

		all[kept++] = thread;
		if (err || (now_ns < thread->next_check_ns && !last))
			continue;
		if (is_alive(threads, thread->tid)) {
			thread->gone_ns = 0;
			if (thread->active && names_read++ < NAMES_PER_SWEEP)
				err = refresh_name(threads->pid, thread, stream, now_ns);
			thread->next_check_ns =
				now_ns + min_u64((now_ns - thread->seen_ns) / 2, CHECK_GAP_MAX_NS);
			continue;
		}
		thread->gone_ns = thread->gone_ns ? thread->gone_ns : now_ns;
		/* It went during the sweep that missed it, so allow for that sweep's length. */
		if (thread->gone_ns + SWEEP_NS / 2 > read_ns)
			continue;
		err = stream_add(stream, now_ns, PAYLOAD(native_thread_end, thread->tid));
		map_remove(&threads->by_tid, thread->tid);
		free(thread);
		kept--;
	}
	threads->by_age.size = kept * sizeof(*all);
	threads->next_sweep_ns = now_ns + SWEEP_NS;
	threads->names_read = 0;
	return err;
}

void native_threads_finish(struct native_threads *threads)
{
	for (size_t i = 0; i < BUFFER_COUNT(&threads->by_age, struct native_thread *); i++)
		free(BUFFER_ITEMS(&threads->by_age, struct native_thread *)[i]);
	buffer_finish(&threads->by_age);
	map_finish(&threads->by_tid);
}
