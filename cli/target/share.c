#include "cli/target/share.h"

#include <errno.h>
#include <stdlib.h>

const char *share_state_name(const struct share *share)
{
	if (!share->err)
		return share->live ? "running" : "log";
	return share->err == -ESRCH ? "exited" : share->err == -EAGAIN ? "stopped" : "silent";
}

void shares_finish(struct buffer *shares)
{
	buffer_for_each (struct share, share, shares)
		free(share->snapshot);
	buffer_finish(shares);
}
