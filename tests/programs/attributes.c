/* Spans with attributes. With an argument, it sets so many, and changes CPU before each. */
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <evtap.h>

static void move_to_next_cpu(const cpu_set_t *allowed)
{
	int cpu = sched_getcpu();
	cpu_set_t one;

	while (!CPU_ISSET(cpu = (cpu + 1) % CPU_SETSIZE, allowed))
		continue;
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	sched_setaffinity(0, sizeof(one), &one);
}

static void fail_after_moves(long count)
{
	cpu_set_t allowed;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	while (count--) {
		EVTAP_SCOPE("outer");
		move_to_next_cpu(&allowed);
		EVTAP_SCOPE("inner");
		move_to_next_cpu(&allowed);
		EVTAP_ERROR("moved");
	}
}

int main(int argc, char **argv)
{
	static char long_text[3000];
	int evaluations = 0;

	if (argc > 1) {
		fail_after_moves(strtol(argv[1], NULL, 10));
		return 0;
	}
	memset(long_text, 'x', sizeof(long_text) - 1);
	EVTAP_TEXT("nobody's", "no span is open");
	for (int i = 0; i < 40; i++) {
		EVTAP_SCOPE("request");
		EVTAP_NUMBER("number", -1);
		{
			EVTAP_SCOPE("query");
			EVTAP_TEXT("sql", "SELECT \"<b>\"\n");
		}
		EVTAP_NUMBER("number", evaluations++);
		EVTAP_NUMBER("ratio", 0.25);
		EVTAP_NUMBER("wrong", NAN);
		EVTAP_TEXT("empty", "");
		EVTAP_TEXT("absent", NULL);
		evtap_trace("");
		evtap_trace("@id=\"12\"");
		evtap_trace("#queue depth=-3");
		if (i % 2)
			EVTAP_ERROR(i < 39 ? NULL : "timed out");
		if (i == 39)
			usleep(150000);
	}
	EVTAP_SCOPE("full");
	EVTAP_TEXT("first", long_text);
	EVTAP_TEXT("second", long_text);
	EVTAP_ERROR(long_text);
	return evaluations != 40;
}
