/* Replaces the rest of this folder in a build without the feature `bpf`. */
#include "cli/probes/probes.h"

static int complain_of_absence(void)
{
	return complain("this evtap was built without probes: they need x86-64, libbpf, libelf, "
			"libdw, Zydis and clang, and meson's -Dbpf=enabled");
}

int target_open_probed(UNUSED const struct selector *selector, UNUSED struct target **out)
{
	return complain_of_absence();
}

int target_open_sampled(UNUSED pid_t pid, UNUSED bool reads_log, UNUSED struct target **out)
{
	return complain_of_absence();
}

int probes_list(UNUSED pid_t pid)
{
	return complain_of_absence();
}
