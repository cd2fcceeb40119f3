/* Exits with 0 if a span runs a restartable sequence. Needs x86-64 and glibc 2.35. */
#include <evtap.h>
#include <sys/rseq.h>

int main(void)
{
	const volatile struct rseq *area =
		(void *)((char *)__builtin_thread_pointer() + __rseq_offset);

	/* A sequence leaves its address there, until the kernel next preempts the thread. */
	for (int i = 0; i < 1000; i++) {
		EVTAP_SCOPE("installed");

		if (area->rseq_cs)
			return 0;
	}
	return 1;
}
