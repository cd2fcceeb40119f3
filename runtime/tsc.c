#include "runtime/tsc.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>

#define CPUID_POWER_LEAF 0x80000007
#define CPUID_INVARIANT_TSC (1u << 8)

static bool is_invariant(void)
{
	unsigned int unused;
	unsigned int features;

	return __get_cpuid(CPUID_POWER_LEAF, &unused, &unused, &unused, &features) &&
	       (features & CPUID_INVARIANT_TSC);
}
#else
static bool is_invariant(void)
{
	return false;
}
#endif

/* Gives `unknown` if the kernel's choice cannot be read. */
static bool kernel_uses_tsc(bool unknown)
{
	char name[8] = "";
	int fd = open("/sys/devices/system/clocksource/clocksource0/current_clocksource",
		      O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return unknown;

	ssize_t length = read(fd, name, sizeof(name) - 1);

	close(fd);
	return length > 0 ? strcmp(name, "tsc\n") == 0 : unknown;
}

bool tsc_is_reliable(void)
{
	return is_invariant() && kernel_uses_tsc(false);
}

bool tsc_was_demoted(void)
{
	return !kernel_uses_tsc(true);
}
