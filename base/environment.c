#include "base/environment.h"

#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/macros.h"

/* The folder, then the variables, then an empty string. */
AT_LOAD static char copy[2048];
AT_LOAD static bool has_copy;

static bool is_ours(const char *variable)
{
	return (*variable == 'E' && !strncmp(variable, "EVTAP_", strlen("EVTAP_"))) ||
	       (*variable == 'L' &&
		!strncmp(variable, "LOGS_DIRECTORY=", strlen("LOGS_DIRECTORY=")));
}

bool environment_copy(void)
{
	if (!getcwd(copy, sizeof(copy) - 1))
		return false;

	size_t used = strlen(copy) + 1;

	for (char **variable = environ; variable && *variable; variable++) {
		const size_t size = is_ours(*variable) ? strlen(*variable) + 1 : 0;

		if (used + size >= sizeof(copy))
			return false;
		memcpy(copy + used, *variable, size);
		used += size;
	}
	return has_copy = true;
}

const char *environment_get(const char *name)
{
	const size_t length = strlen(name);

	if (!has_copy || getauxval(AT_SECURE))
		return secure_getenv(name);
	for (const char *at = copy + strlen(copy) + 1; *at; at += strlen(at) + 1)
		if (!strncmp(at, name, length) && at[length] == '=')
			return at + length + 1;
	return NULL;
}

char *environment_get_folder(char folder[PATH_MAX])
{
	return has_copy ? memcpy(folder, copy, strlen(copy) + 1) : getcwd(folder, PATH_MAX);
}
