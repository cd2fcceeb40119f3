/*
 * AddressSanitizer ends a program unless its own library is the first one loaded, which a preloaded
 * library prevents. The check is there to protect its hooks, and ours pass every call on to them.
 */

const char *__asan_default_options(void);

/* A program that defines this function itself keeps its own. */
__attribute__((visibility("default"))) const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}
