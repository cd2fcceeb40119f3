/*
 * Spends CPU time in code that comes and goes. Each argument is a step. Built with PLUGIN, it is
 * a library whose one function has that name.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define SPIN(name)                                                                                 \
	void name(void);                                                                           \
	__attribute__((noinline, visibility("default"))) void name(void)                           \
	{                                                                                          \
		for (volatile int i = 0; i < 300000; i++)                                          \
			continue;                                                                  \
	}

#ifdef PLUGIN
SPIN(PLUGIN)
#else
SPIN(in_program)
SPIN(_ZN4shop4Cart3addEi)

static void read_clock(void)
{
	for (int i = 0; i < 10000; i++)
		clock_gettime(CLOCK_MONOTONIC, &(struct timespec){0});
}

static void repeat(void (*work)(void), int milliseconds)
{
	for (const clock_t start = clock();
	     clock() - start < milliseconds * (CLOCKS_PER_SEC / 1000);)
		work();
}

static void run_anonymous(void)
{
	/* mov $0x100000,%ecx; dec %ecx; jnz back; ret */
	static const unsigned char loop[] = {0xb9, 0, 0, 0x10, 0, 0xff, 0xc9, 0x75, 0xfc, 0xc3};
	void *page = mmap(NULL, sizeof(loop), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (page == MAP_FAILED)
		exit(1);
	repeat(memcpy(page, loop, sizeof(loop)), 60);
}

/* It waits at "hold", so that the test can see what has been named. */
int main(int argc, char **argv)
{
	void *library = NULL;

	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "program")) {
			repeat(in_program, 60);
		} else if (!strcmp(argv[i], "c++")) {
			repeat(_ZN4shop4Cart3addEi, 60);
		} else if (!strcmp(argv[i], "clock")) {
			repeat(read_clock, 60);
		} else if (!strcmp(argv[i], "anonymous")) {
			run_anonymous();
		} else if (!strcmp(argv[i], "delete")) {
			unlink(argv[0]);
		} else if (!strcmp(argv[i], "hold")) {
			puts("held");
			fflush(stdout);
			getchar();
		} else if (!strcmp(argv[i], "exec")) {
			return execv(argv[i + 1], argv + i + 1);
		} else {
			if (library)
				dlclose(library);
			library = dlopen(argv[i], RTLD_NOW);
			repeat(dlsym(library, argv[++i]), 60);
		}
	}
	return 0;
}
#endif
