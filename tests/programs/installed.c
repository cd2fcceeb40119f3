/* For the checks of an installation. It is also C++. It waits for the end of its input. */
#include <evtap.h>
#include <stdio.h>

int main(void)
{
	for (int i = 0; i < 123; i++) {
		EVTAP_SCOPE("installed");
	}
	return getchar() != EOF;
}
