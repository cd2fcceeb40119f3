/* Finds the file that has the symbols which were stripped from another. */
#pragma once

#include "collector/symbols/symbols.h"

/*
 * Looks where packages of debugging symbols put them. `root` goes before each path. Returns
 * whether it has replaced `symbols`, which may be empty.
 */
bool debug_file_by_build_id(struct symbols *symbols, const char *root, const char *build_id);

/* If `symbols`, of the file at `path`, are stripped, replaces them with a debug file's. */
void debug_file_use(struct symbols *symbols, const char *root, const char *path);
