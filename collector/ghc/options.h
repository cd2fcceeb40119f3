/* What a GHC runtime was built to do and was told to do, as far as its eventlog goes. */
#pragma once

#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdint.h>

#include "eventlog/rts_flags.h"

/* Zeroed, and then given the options in the runtime's order: built in, GHCRTS, arguments. */
struct ghc_options {
	bool logs;           /* -l */
	bool prints;         /* -v or -D: its events go to stderr */
	bool discards;       /* --null-eventlog-writer */
	char path[PATH_MAX]; /* -ol */
	bool profiles_heap;  /* -h */
	bool paces_censuses; /* -i */
	bool names_profiles; /* -po */
	bool nonmoving;
	bool no_ticks;       /* -V0 */
	uint16_t gc_choices; /* enum gc_choice */
};

/* Options with spaces between, or NULL. */
void ghc_options_note_text(struct ghc_options *options, const char *text);

/* `for_runtime` starts false. Returns false at the argument after which it takes no more. */
bool ghc_options_note_argument(struct ghc_options *options, const char *argument,
			       bool *for_runtime);

/* The arguments in a cmdline file of /proc. */
void ghc_options_note_command_line(struct ghc_options *options, const char *path);

/* Why there will be no log, even if -l is added, and the remedy. NULL if there is no such cause. */
const char *ghc_options_obstacle(const struct ghc_options *options, bool can_log);

/* The same for adding -hT. `takes_all` is whether -rtsopts lets any option through. */
const char *ghc_options_census_obstacle(const struct ghc_options *options, bool takes_all);

#define GHC_INTERVAL_BYTES 32

/* The option that sets the time between censuses; empty if the user has given one. */
void ghc_options_census_interval(const struct ghc_options *options, uint64_t interval_ns,
				 char option[GHC_INTERVAL_BYTES]);

/* An ELF object shows by these texts that it has the runtime, and that the runtime can log. */
#define GHC_RUNTIME_TEXT "Ignoring GHCRTS"
#define GHC_EVENTLOG_TEXT "Send binary eventlog to"

/* `as_file`: at dlpi_addr lies the object's file, and not its loaded image. */
bool ghc_object_holds(const struct dl_phdr_info *object, bool as_file, const char *text);
