#include "collector/chrome/paths.h"

#include <stdbool.h>
#include <string.h>

static bool is_step(const char *at, size_t size, const char *step)
{
	return size == strlen(step) && !memcmp(at, step, size);
}

static bool has_dot_step(const char *text, size_t size)
{
	const char *end = text + size;

	for (const char *at = text; (at = memchr(at, '.', end - at)) && ++at < end;) {
		if (*at == '/')
			return true;
	}
	return false;
}

size_t chrome_resolve_path(char *text, size_t size)
{
	if (!has_dot_step(text, size) || (*text != '/' && memchr(text, ' ', size)) ||
	    memmem(text, size, "://", 3))
		return size;

	const char *end = text + size;
	char *root = text + (*text == '/'), *out = root; /* ".." takes back nothing before `root` */

	for (const char *at = root, *slash; at < end; at = slash + 1) {
		if (!(slash = memchr(at, '/', end - at)))
			return (char *)memmove(out, at, end - at) + (end - at) - text;

		size_t length = slash - at;

		if (is_step(at, length, "..") && out > root) {
			for (out--; out > root && out[-1] != '/';)
				out--;
		} else if (length && !is_step(at, length, ".")) {
			bool goes_up = is_step(at, length, "..");

			out = (char *)memmove(out, at, length + 1) + length + 1;
			root = goes_up ? out : root;
		}
	}
	return out - text;
}
