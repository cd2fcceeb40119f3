/* No Haskell program, but it holds the GHC runtime's texts and makes its calls. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *volatile texts[] = {
	"Warning: Ignoring GHCRTS variable as RTS options are disabled.",
	"  -ol<file>  Send binary eventlog to <file> (default: <program>.eventlog)",
};

int main(void)
{
	struct rlimit limit;
	struct stat tasks;

	errno = EDOM;

	const char *options = getenv("GHCRTS");
	int kept = !getrlimit(RLIMIT_AS, &limit) && errno == EDOM;
	FILE *file = fopen("lookalike.eventlog", "wb+");

	if (!file || stat("/proc/self/task", &tasks))
		return EXIT_FAILURE;
	fputs(texts[1], file);
	printf("options %s, errno kept %d, limit %llu, descriptor %d, threads %d\n",
	       options ? options : "unset", kept, (unsigned long long)limit.rlim_cur, fileno(file),
	       (int)tasks.st_nlink - 2);
	return fclose(file);
}
