#include "cli/input/sniff.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "base/macros.h"
#include "base/text.h"

#define MAGIC(text) text, sizeof(text) - 1
#define WRITE_ONE                                                                                  \
	"to get an eventlog, use 'evtap run --record FILE', or run a GHC program with +RTS -l"
#define THE_LOG_ITSELF "give the eventlog that it was made from"
#define SAVED_AS_TEXT "copy the log again in binary mode"
#define SAVE_AS_UTF8 "saved totals, Chrome traces and .hp files must be UTF-8"

/* The first that fits wins. */
static const struct {
	const char *magic;
	size_t size;
	size_t within; /* it may start up to so many bytes in */
	struct sniffed sniffed;
} signs[] = {
	{MAGIC("hdrbhetb"), 0, {INPUT_EVENTLOG, "an eventlog"}},
	{MAGIC("# ninja log v"), 0, {INPUT_NINJA_LOG, "a ninja log"}},
	{MAGIC("BZh"), 0, {0, "a bzip2 file", "pipe it through bzcat, and give - as the file"}},
	{MAGIC("PK\3\4"), 0, {0, "a zip archive", "unpack it first"}},
	{MAGIC("ustar"), 257, {0, "a tar archive", "unpack it first"}},
	{MAGIC("\177ELF"), 0, {0, "a program", "to trace it, use 'evtap run -- PROGRAM'"}},
	{MAGIC("PERFILE"), 0, {0, "a perf recording", NULL}},
	{MAGIC("\0\x12"),
	 0,
	 {0, "an eventlog's blocks without their header",
	  "evtap needs the log from its first byte"}},
	{MAGIC("h\0d\0r\0b"), 3, {0, "an eventlog that was saved as UTF-16 text", SAVED_AS_TEXT}},
	{MAGIC("hdrbhetb"),
	 SNIFF_BYTES,
	 {0, "an eventlog with other bytes before it", "remove everything before \"hdrb\""}},
	{MAGIC("JOB \""),
	 3,
	 {INPUT_HEAP_PROFILE, "a heap profile (.hp)",
	  "use report --html, totals, diff or dump to read it"}},
	{MAGIC("Time and Allocation Profiling"),
	 SNIFF_BYTES,
	 {0, "a time profile (.prof)",
	  "run the program with +RTS -p -l to get an eventlog, or with +RTS -pj"}},
	{MAGIC("Event Types:"), 3, {0, "the text that ghc-events prints", THE_LOG_ITSELF}},
	{MAGIC("version https://git-lfs"),
	 0,
	 {0, "a Git LFS pointer", "fetch the file with git lfs pull"}},
	{MAGIC("\xff\xfe"), 0, {0, "UTF-16 text", SAVE_AS_UTF8}},
	{MAGIC("\xfe\xff"), 0, {0, "UTF-16 text", SAVE_AS_UTF8}},
	{MAGIC("<svg"), SNIFF_BYTES, {0, "an SVG picture", THE_LOG_ITSELF}},
	{MAGIC("<html"), SNIFF_BYTES, {0, "a web page", NULL}},
	{MAGIC("\0\0\0\0\0\0\0\0"),
	 0,
	 {0, "a file that starts with zeros",
	  "this happens when a log is truncated while its program is running"}},
};

static bool is_json(const char *bytes, size_t size)
{
	size_t at = text_byte_order_mark(bytes, size);

	while (at < size && (isspace((unsigned char)bytes[at]) || bytes[at] == '['))
		at++;
	return at < size && bytes[at] == '{' && !memchr(bytes, 0, size);
}

/* GHC writes "program" and "arguments" first, and those may be long. */
static bool is_time_profile(const char *bytes, size_t size)
{
	return memmem(bytes, min_u64(size, 32), MAGIC("\"program\""))
		       ? memmem(bytes, size, MAGIC("\"arguments\"")) != NULL
		       : memmem(bytes, size, MAGIC("\"cost_centres\"")) != NULL;
}

struct sniffed sniff(const char *bytes, size_t size)
{
	if (!size)
		return (struct sniffed){0, "empty",
					"GHC writes its log only when a buffer fills, or at exit"};
	if (size < signs[0].size && !memcmp(bytes, signs[0].magic, size))
		return signs[0].sniffed;
	/* Every header has a 10 near its start, as a number that follows a zero byte. */
	if (memmem(bytes, min_u64(size, signs[0].size), signs[0].magic, signs[0].size) &&
	    memmem(bytes, size, MAGIC("\0\r\n")))
		return (struct sniffed){0, "an eventlog in which each LF has become CRLF",
					"copy the log again in binary mode; in Git, mark it as "
					"-text in .gitattributes"};
	if (is_json(bytes, size) && is_time_profile(bytes, size))
		return (struct sniffed){
			INPUT_TIME_PROFILE, "a time profile (-pj)",
			"use profile, totals, report --html, diff or dump to read it"};
	if (is_json(bytes, size))
		return memmem(bytes, size, MAGIC("\"traceEvents\""))
			       ? (struct sniffed){INPUT_CHROME, "a Chrome trace", NULL}
			       : (struct sniffed){INPUT_TOTALS, "JSON", THE_LOG_ITSELF};
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		if (memmem(bytes, min_u64(size, signs[i].within + signs[i].size), signs[i].magic,
			   signs[i].size))
			return signs[i].sniffed;
	}
	return (struct sniffed){0, memchr(bytes, 0, size) ? "binary data of another kind" : "text",
				WRITE_ONE};
}
