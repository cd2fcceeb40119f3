/* Has an allocator with no locks, and prints a line for each call to it that is not its own. */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <evtap.h>

#define EXPORTED __attribute__((visibility("default")))
#define HEADER_BYTES 16

static _Alignas(HEADER_BYTES) char heap[256 << 20];
static size_t used;
static volatile bool is_own_call;

static void say(const char *line)
{
	if (write(STDOUT_FILENO, line, strlen(line)) < 0)
		return;
}

static void *take(size_t size)
{
	/* Without the library, the header's dlsym() fails and allocates its message. */
	if (!is_own_call && secure_getenv("LD_PRELOAD"))
		say("somebody else called the allocator\n");
	if (size > sizeof(heap) - used - 2 * (size_t)HEADER_BYTES)
		return NULL;

	char *block = heap + used + HEADER_BYTES;

	memcpy(block - HEADER_BYTES, &size, sizeof(size));
	used += (size / HEADER_BYTES + 2) * HEADER_BYTES;
	return block;
}

EXPORTED void *malloc(size_t size)
{
	return take(size);
}

EXPORTED void *calloc(size_t count, size_t size)
{
	return take(count * size);
}

EXPORTED void *realloc(void *old, size_t size)
{
	void *block = take(size);
	size_t old_size;

	if (old && block) {
		memcpy(&old_size, (char *)old - HEADER_BYTES, sizeof(old_size));
		memcpy(block, old, old_size < size ? old_size : size);
	}
	return block;
}

EXPORTED void free(void *block)
{
	(void)block;
}

static void work(void)
{
	for (int i = 0; i < 100; i++) {
		EVTAP_SCOPE("work");

		is_own_call = true;

		void *volatile block = malloc(100);

		free(block);
		is_own_call = false;
	}
	evtap_trace("a mark");
	EVTAP_COUNTER("used", 1);
	say("worked\n");
}

int main(void)
{
	work();
	if (fork())
		wait(NULL);
	work();
	return 0;
}
