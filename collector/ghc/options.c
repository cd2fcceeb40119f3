#include "collector/ghc/options.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/search.h"
#include "eventlog/arguments.h"

static void note_option(struct ghc_options *options, const char *option, size_t length)
{
	options->logs |= !strncmp(option, "-l", 2);
	options->prints |= !strncmp(option, "-v", 2) || !strncmp(option, "-D", 2);
	options->profiles_heap |= !strncmp(option, "-h", 2);
	options->paces_censuses |= !strncmp(option, "-i", 2);
	options->names_profiles |= !strncmp(option, "-po", 3);
	/* Of a host's own arguments we see only the first seven bytes. */
	options->nonmoving |= !strncmp(option, "-xn", 3) || !strncmp(option, "--nonmo", 7);
	options->discards |= !strncmp(option, "--null-", 7);
	options->gc_choices |= rts_flag_choice(option, length);
	if (!strncmp(option, "-V", 2))
		options->no_ticks = 2 + strspn(option + 2, "0.") == length;
	if (!strncmp(option, "-ol", 3))
		snprintf(options->path, sizeof(options->path), "%.*s", (int)length - 3, option + 3);
}

void ghc_options_note_text(struct ghc_options *options, const char *text)
{
	static const char spaces[] = " \t\n\v\f\r";

	for (; text && *(text += strspn(text, spaces)); text += strcspn(text, spaces))
		note_option(options, text, strcspn(text, spaces));
}

bool ghc_options_note_argument(struct ghc_options *options, const char *argument, bool *for_runtime)
{
	enum argument_owner owner = *for_runtime ? FOR_RUNTIME : FOR_PROGRAM;

	if (!argument_changes_owner(argument, &owner) && *for_runtime)
		note_option(options, argument, strlen(argument));
	*for_runtime = owner == FOR_RUNTIME;
	return owner != REST_FOR_PROGRAM;
}

void ghc_options_note_command_line(struct ghc_options *options, const char *path)
{
	struct buffer line = {0};
	bool for_runtime = false;

	if (!file_read(path, &line)) {
		const char *at = (const char *)line.bytes, *end = at + line.size;

		while ((at += strlen(at) + 1) < end &&
		       ghc_options_note_argument(options, at, &for_runtime))
			continue;
	}
	buffer_finish(&line);
}

const char *ghc_options_obstacle(const struct ghc_options *options, bool can_log)
{
	if (!can_log)
		return "it was linked without eventlog support; link it with ghc -eventlog, or use "
		       "GHC 9.4 or later";
	if (options->discards)
		return "+RTS --null-eventlog-writer throws its events away; leave that option out";
	if (options->prints && !options->logs)
		return "+RTS -v or -D sends its events to stderr; leave that option out";
	return NULL;
}

const char *ghc_options_census_obstacle(const struct ghc_options *options, bool takes_all)
{
	if (!takes_all)
		return "its runtime would refuse -hT; link it with -rtsopts, or -with-rtsopts=-hT";
	if (options->nonmoving)
		return "the non-moving collector cannot take a heap census; run it with the "
		       "copying collector";
	if (options->no_ticks)
		return "with +RTS -V0 it would take a census at every GC; leave that option out";
	return NULL;
}

void ghc_options_census_interval(const struct ghc_options *options, uint64_t interval_ns,
				 char option[GHC_INTERVAL_BYTES])
{
	*option = '\0';
	/* With no decimal point, it reads the same in any locale. */
	if (!options->paces_censuses)
		snprintf(option, GHC_INTERVAL_BYTES, "-i%" PRIu64 "e-3", interval_ns / NS_PER_MS);
}

/* The runtime is linked last, so a search from the end pages in little of a large program. */
bool ghc_object_holds(const struct dl_phdr_info *object, bool as_file, const char *text)
{
	const size_t step = 64 << 10, length = strlen(text);

	for (size_t i = object->dlpi_phnum; i-- > 0;) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		const char *start =
			(const char *)(object->dlpi_addr +
				       (as_file ? segment->p_offset : segment->p_vaddr));

		if (segment->p_type != PT_LOAD || (segment->p_flags & (PF_R | PF_W)) != PF_R)
			continue;
		for (size_t end = segment->p_filesz; end; end -= min_u64(end, step)) {
			size_t from = end - min_u64(end, step);
			size_t to = min_u64(end + length, segment->p_filesz);

			if (search_bytes(start + from, to - from, text, length))
				return true;
		}
	}
	return false;
}
