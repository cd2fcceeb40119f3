/* Traces each line of its input as text, and then prints it. Its argument is its exit status. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <evtap.h>

int main(int argc, char **argv)
{
	char line[1024];

	EVTAP_MARK("ready");
	EVTAP_COUNTER("depth", -1234);
	printf("ready\n");
	while (fgets(line, sizeof(line), stdin)) {
		line[strcspn(line, "\n")] = '\0';
		evtap_trace(line);
		printf("heard %s\n", line);
	}
	return argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
}
