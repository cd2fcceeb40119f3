#include "cli/metrics/microhttpd.h"

#include "base/library_define.h"

LIBRARY_DEFINE(libmicrohttpd, MICROHTTPD_FUNCTIONS)
