#pragma once

#include <stddef.h>

/*
 * Copies a C++ name as clang prints it, with "<...>" for each list of template arguments. What does
 * not fit is cut.
 */
void template_fold(const char *name, char *out, size_t size);
