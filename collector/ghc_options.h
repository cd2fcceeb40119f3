/* What a GHC runtime was built to do and was told to do, as far as its eventlog goes. */
#pragma once

#include <limits.h>
#include <link.h>
#include <stdbool.h>

/* Zeroed, and then given the options in the runtime's order: built in, GHCRTS, arguments. */
struct ghc_options {
	bool logs;           /* -l */
	bool prints;         /* -v or -D: its events go to stderr */
	char path[PATH_MAX]; /* -ol */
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

/* An ELF object shows by these texts that it has the runtime, and that the runtime can log. */
#define GHC_RUNTIME_TEXT "Ignoring GHCRTS"
#define GHC_EVENTLOG_TEXT "Send binary eventlog to"

/* `as_file`: at dlpi_addr lies the object's file, and not its loaded image. */
bool ghc_object_holds(const struct dl_phdr_info *object, bool as_file, const char *text);
