/*
 * evtap's span API, for C11 and C++11. It needs no link flag: the program finds libevtap.so if
 * that is loaded, and runs as usual if it is not. Nothing here takes a lock, allocates or makes a
 * system call, and all of it is safe in a signal handler.
 *
 * SPDX-License-Identifier: BSD-3-Clause
 */
#ifndef EVTAP_H
#define EVTAP_H

#include <dlfcn.h>
#include <stdint.h>

/* Names and categories are string literals. */

/*
 * Times a span from here to the end of the enclosing block. The span also ends on return, break or
 * a C++ exception, and works in a coroutine. A category groups spans in the reports.
 */
#define EVTAP_SCOPE(name) EVTAP_SCOPE_IN("", name)
#define EVTAP_SCOPE_IN(category, name)                                                             \
	struct evtap_scope EVTAP_JOIN_(evtap_scope_, __COUNTER__)                                  \
		__attribute__((cleanup(evtap_leave_), unused)) =                                   \
			evtap_enter_(EVTAP_SITE_(category, name))

/* Start and end a span by hand. END closes the calling thread's innermost span with that name. */
#define EVTAP_BEGIN(name) evtap_record_(EVTAP_SITE_("", name), EVTAP_KIND_BEGIN)
#define EVTAP_END(name) evtap_record_(EVTAP_SITE_("", name), EVTAP_KIND_END)

/* Counts a cache hit: a time when the span with this name did not have to run. */
#define EVTAP_CACHE_HIT(category, name)                                                            \
	evtap_record_(EVTAP_SITE_(category, name), EVTAP_KIND_CACHE_HIT)

/* Sets a counter to a signed 64-bit integer. `value` is evaluated once, even with no library. */
#define EVTAP_COUNTER(name, value) evtap_count_(EVTAP_SITE_("", name), (value))

/* Marks a point in time, such as a cache flush. */
#define EVTAP_MARK(name) evtap_record_(EVTAP_SITE_("", name), EVTAP_KIND_MARK)

/*
 * Set an attribute of the innermost open span. Each value is evaluated once. A text is copied, and
 * NULL is ignored. A number is stored as a double if it is floating-point, or else as an int64_t.
 */
#define EVTAP_TEXT(name, text) evtap_text_(EVTAP_SITE_("", name), (text))
#define EVTAP_NUMBER(name, value)                                                                  \
	(__builtin_classify_type(value) == __builtin_classify_type(0.0)                            \
		 ? evtap_real_(EVTAP_SITE_("", name), EVTAP_CONVERT_(double, value))               \
		 : evtap_integer_(EVTAP_SITE_("", name), EVTAP_CONVERT_(int64_t, value)))

/* Marks the innermost open span as failed. The text says why, and may be NULL. */
#define EVTAP_ERROR(text) evtap_error_(EVTAP_SITE_("", "error"), (text))

/* A longer text is cut to this many bytes. */
#define EVTAP_TEXT_MAX 1024

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Logs a message. Use it for names that are computed at run time: "START 7 request" starts a span
 * and "STOP 7 request" stops it, "@rows=12" sets an attribute, and "#queue=3" sets a counter. The
 * number is optional, and tells apart spans with the same name. The text is copied, and NULL is
 * ignored. libevtap.so also exports this function, for other languages.
 */
void evtap_trace(const char *text);

/* The rest implements the macros above. It is a stable ABI, but not for direct use. */

enum evtap_kind {
	EVTAP_KIND_BEGIN = 1,
	EVTAP_KIND_END = 2,
	EVTAP_KIND_CACHE_HIT = 3,
	EVTAP_KIND_MARK = 4
};

struct evtap_site {
	const char *strings; /* the name, the category and the file, each with its NUL */
	uint32_t size;
	uint32_t line;
	uint32_t id; /* 0 until the library has its own copy */
};

/* Tells a scope from every other. It fits in two registers. */
struct evtap_ticket {
	uint64_t stamp;
	uint64_t outer;
};

struct evtap_scope {
	struct evtap_site *site; /* null without the library */
	struct evtap_ticket ticket;
};

/* The library exports one of these as evtap_table_v2. evtap_table_v1 is its first four members. */
struct evtap_table {
	int (*start)(void); /* 0 once the others may be called */
	void (*record)(struct evtap_site *site, enum evtap_kind kind);
	void (*count)(struct evtap_site *site, int64_t value);
	void (*trace)(const char *text);
	struct evtap_ticket (*enter)(struct evtap_site *site);
	void (*leave)(struct evtap_site *site, struct evtap_ticket ticket);
	void (*text)(struct evtap_site *site, const char *text);
	void (*integer)(struct evtap_site *site, int64_t value);
	void (*real)(struct evtap_site *site, double value);
};

#ifndef EVTAP_TYPES_ONLY /* the library itself stops here */

#define EVTAP_PASTE_(left, right) left##right
#define EVTAP_JOIN_(left, right) EVTAP_PASTE_(left, right)

/* Anything but a literal fails to compile here. */
#define EVTAP_STRINGS_(category, name) "" name "\0" category "\0" __FILE__

#ifdef __cplusplus
#define EVTAP_NULL_ nullptr
#define EVTAP_CAST_(type, pointer) static_cast<type>(pointer)
#define EVTAP_CONVERT_(type, number) static_cast<type>(number)
#else
#define EVTAP_NULL_ ((void *)0)
#define EVTAP_CAST_(type, pointer) (pointer)
#define EVTAP_CONVERT_(type, number) ((type)((number) + 0))
#endif

/* Not static, so that the caller's own inline functions may use these. */
#define EVTAP_INLINE_                                                                              \
	extern __inline__ __attribute__((gnu_inline, always_inline, no_instrument_function))

/* One for each program or shared library; null without libevtap.so. */
extern const struct evtap_table *evtap_found_v2_ __attribute__((visibility("hidden")));
__attribute__((weak)) const struct evtap_table *evtap_found_v2_; /* NOLINT(misc-definitions-*) */

/* A weak reference would do without dlsym(), but the linker nulls it in code that is not PIE. */
__attribute__((constructor(101), no_instrument_function)) static void evtap_find_(void)
{
	const struct evtap_table *table;

	if (evtap_found_v2_)
		return;
	table = EVTAP_CAST_(const struct evtap_table *, dlsym(EVTAP_NULL_, "evtap_table_v2"));
	if (!table)
		dlerror(); /* the program must not come upon our error */
	else if (table->start() == 0)
		evtap_found_v2_ = table;
}

EVTAP_INLINE_ void evtap_record_(struct evtap_site *evtap_at, enum evtap_kind evtap_what)
{
	if (evtap_found_v2_)
		evtap_found_v2_->record(evtap_at, evtap_what);
}

EVTAP_INLINE_ struct evtap_scope evtap_enter_(struct evtap_site *evtap_at)
{
	struct evtap_scope evtap_open = {EVTAP_NULL_, {0, 0}};

	if (evtap_found_v2_) {
		evtap_open.site = evtap_at;
		evtap_open.ticket = evtap_found_v2_->enter(evtap_at);
	}
	return evtap_open;
}

EVTAP_INLINE_ void evtap_leave_(const struct evtap_scope *evtap_open)
{
	if (evtap_open->site)
		evtap_found_v2_->leave(evtap_open->site, evtap_open->ticket);
}

EVTAP_INLINE_ void evtap_count_(struct evtap_site *evtap_at, int64_t evtap_value)
{
	if (evtap_found_v2_)
		evtap_found_v2_->count(evtap_at, evtap_value);
}

EVTAP_INLINE_ void evtap_text_(struct evtap_site *evtap_at, const char *evtap_value)
{
	if (evtap_found_v2_ && evtap_value)
		evtap_found_v2_->text(evtap_at, evtap_value);
}

EVTAP_INLINE_ void evtap_error_(struct evtap_site *evtap_at, const char *evtap_value)
{
	evtap_text_(evtap_at, evtap_value ? evtap_value : "");
}

EVTAP_INLINE_ void evtap_integer_(struct evtap_site *evtap_at, int64_t evtap_value)
{
	if (evtap_found_v2_)
		evtap_found_v2_->integer(evtap_at, evtap_value);
}

EVTAP_INLINE_ void evtap_real_(struct evtap_site *evtap_at, double evtap_value)
{
	if (evtap_found_v2_)
		evtap_found_v2_->real(evtap_at, evtap_value);
}

EVTAP_INLINE_ void evtap_trace(const char *text)
{
	if (evtap_found_v2_)
		evtap_found_v2_->trace(text);
}

/* C warns of a static in an inline function, as there may be several. For a site that is fine. */
#if __INCLUDE_LEVEL__ && !defined(__cplusplus)
#pragma GCC system_header
#endif
#ifdef __clang__
#define EVTAP_QUIETLY_(...)                                                                        \
	_Pragma("clang diagnostic push")                                                           \
		_Pragma("clang diagnostic ignored \"-Wstatic-local-in-inline\"")                   \
			__VA_ARGS__ _Pragma("clang diagnostic pop")
#else
#define EVTAP_QUIETLY_(...) __VA_ARGS__
#endif

#define EVTAP_SITE_(category, name)                                                                \
	(__extension__({                                                                           \
		EVTAP_QUIETLY_(static struct evtap_site evtap_site_ = {                            \
				       EVTAP_STRINGS_(category, name),                             \
				       sizeof(EVTAP_STRINGS_(category, name)), __LINE__, 0};)      \
		&evtap_site_;                                                                      \
	}))

#endif

#ifdef __cplusplus
}
#endif

#endif
