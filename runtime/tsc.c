#include "runtime/tsc.h"

#include <string.h>

#include "base/proc.h"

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
	char name[8];

	if (!proc_read("/sys/devices/system/clocksource/clocksource0/current_clocksource", name,
		       sizeof(name)))
		return unknown;
	return strcmp(name, "tsc\n") == 0;
}

bool tsc_is_reliable(void)
{
	return is_invariant() && kernel_uses_tsc(false);
}

bool tsc_was_demoted(void)
{
	return !kernel_uses_tsc(true);
}
