/* Preloaded, it refuses process_vm_readv() as a sandbox would. */
#include <errno.h>
#include <sys/uio.h>

#include "base/macros.h"

__attribute__((visibility("default"))) ssize_t
process_vm_readv(pid_t pid UNUSED, const struct iovec *here UNUSED, unsigned long here_count UNUSED,
		 const struct iovec *there UNUSED, unsigned long there_count UNUSED,
		 unsigned long flags UNUSED)
{
	errno = EPERM;
	return -1;
}
