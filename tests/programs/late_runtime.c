/* Traces a span, loads greeter.hs as the library that its argument names, and calls that. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <evtap.h>

static void rest(void)
{
	printf("%d\n", getpid());
	fflush(stdout);
	getchar();
}

int main(int argc, char **argv)
{
	evtap_trace("START loading");
	rest();

	void *library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);

	if (!library) {
		fprintf(stderr, "%s\n", dlerror());
		return EXIT_FAILURE;
	}
	((void (*)(int *, char ***))dlsym(library, "hs_init"))(&argc, &argv);
	evtap_trace("STOP loading");
	((void (*)(void))dlsym(library, "greet"))();
	((void (*)(void))dlsym(library, "hs_exit"))();
	evtap_trace("START after");
	evtap_trace("STOP after");
	rest();
	return EXIT_SUCCESS;
}
