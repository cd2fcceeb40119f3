/* Who may talk to a traced process. */
#pragma once

#include <stdbool.h>

/* Whether the client on a connected socket is the process's own user, or root. */
bool admission_allows(int fd);
