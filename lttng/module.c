/* Turns the records on its input into tracepoints. live/lttng_module.c starts it. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "lttng/tracepoints.h"

#define EMIT(event) lttng_ust_tracepoint(evtap, event, pid, record, name, name + strlen(name) + 1)

/* False after the last. */
static bool emit(uint32_t pid, const struct lttng_record *record, const char *name)
{
	switch (record->kind) {
	case LTTNG_SPAN_BEGIN:
		EMIT(span_begin);
		return true;
	case LTTNG_SPAN_END:
		EMIT(span_end);
		return true;
	case LTTNG_GC_PAUSE:
		EMIT(gc_pause);
		return true;
	case LTTNG_MARK:
		EMIT(mark);
		return true;
	case LTTNG_LOST:
		EMIT(lost);
		return true;
	default:
		return false;
	}
}

int main(int argc, char **argv)
{
	static char input[1 << 16], texts[LTTNG_RECORD_MAX];
	struct lttng_record record;

	if (argc != 4 || strcmp(argv[1], LTTNG_WIRE_VERSION) != 0) {
		fputs(LTTNG_MODULE_NAME ": this program is started by libevtap.so of the same "
					"version; do not run it yourself\n",
		      stderr);
		return 2;
	}

	uint32_t pid = strtoul(argv[2], NULL, 10);

	/* A service manager sends this to all of a service. We end when the host has. */
	signal(SIGTERM, SIG_IGN);
	setvbuf(stdin, input, _IOFBF, sizeof(input));
	while (fread_unlocked(&record, sizeof(record), 1, stdin) && record.size > sizeof(record) &&
	       record.size <= LTTNG_RECORD_MAX &&
	       fread_unlocked(texts, record.size - sizeof(record), 1, stdin) &&
	       emit(pid, &record, texts))
		continue;
	close(STDIN_FILENO);
	return 0;
}
