#include "cli/report/files.h"

#include <errno.h>
#include <signal.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/macros.h"

static char draft_name[32];

static void remove_and_die(int number)
{
	unlink(draft_name);
	signal(number, SIG_DFL);
	raise(number);
}

FILE *draft_open(void)
{
	static const int fatal[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
	static char held[256 * 1024];
	unsigned long long unique;

	if (getrandom(&unique, sizeof(unique), 0) < 0)
		return NULL;
	snprintf(draft_name, sizeof(draft_name), ".evtap.%llx", unique);
	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++) {
		if (signal(fatal[i], remove_and_die) == SIG_IGN)
			signal(fatal[i], SIG_IGN);
	}

	FILE *draft = fopen(draft_name, "wxe");

	if (draft)
		setvbuf(draft, held, _IOFBF, sizeof(held));
	return draft;
}

int draft_close(FILE *draft, const char *name)
{
	/* If only an earlier write failed, errno has its cause. */
	int err = fflush(draft) || ferror(draft) ? -errno : 0;

	if (fclose(draft) && !err)
		err = -errno;
	if (!err && name && rename(draft_name, name))
		err = -errno;
	if (err || !name)
		unlink(draft_name);
	return err;
}
