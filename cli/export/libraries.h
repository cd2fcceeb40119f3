#pragma once

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <zlib.h>

#include "base/library.h"

/* These macros only count their arguments. */
#undef curl_easy_getinfo
#undef curl_easy_setopt

/* clang-format off */
#define CURL_FUNCTIONS(X) \
	X(curl_easy_cleanup) X(curl_easy_getinfo) X(curl_easy_init) X(curl_easy_perform) \
	X(curl_easy_setopt) X(curl_easy_strerror) X(curl_getdate) X(curl_global_cleanup) \
	X(curl_global_init) X(curl_slist_append) X(curl_slist_free_all)
#define ZLIB_FUNCTIONS(X) X(deflate) X(deflateBound) X(deflateEnd) X(deflateInit2_)
/* clang-format on */

LIBRARY(libcurl, CURL_FUNCTIONS);
LIBRARY(libz, ZLIB_FUNCTIONS);
