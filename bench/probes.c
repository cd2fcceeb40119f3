/* Calls a function so often for each line of stdin, and prints the nanoseconds that a call took. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

void closed(const char *text);
void calls_out(const char *text);

static volatile size_t sink;

__attribute__((noinline)) void closed(const char *text)
{
	sink = (unsigned char)*text;
}

/* For all that a tracer knows, another library's function may throw. */
__attribute__((noinline)) void calls_out(const char *text)
{
	sink = strlen(text);
}

int main(void)
{
	for (char line[64]; fgets(line, sizeof(line), stdin);) {
		char *name;
		long count = strtol(line, &name, 10);
		void (*function)(const char *) = strstr(name, "closed") ? closed : calls_out;
		uint64_t from_ns = clock_now_ns();

		for (long i = 0; i < count; i++)
			function(line);
		printf("%f\n", (double)(clock_now_ns() - from_ns) / (double)count);
		fflush(stdout);
	}
	return 0;
}
