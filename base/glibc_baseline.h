/*
 * The build includes this before every file of ours. From glibc 2.38 on, the headers rename
 * strtol(), sscanf() and the like to new functions that also read "0b". We need no binary numbers,
 * and a library that calls those functions would not load in a container with an older glibc.
 */
#pragma once

#include <features.h>

#undef __GLIBC_USE_C2X_STRTOL /* the switch's first name */
#define __GLIBC_USE_C2X_STRTOL 0
#undef __GLIBC_USE_C23_STRTOL
#define __GLIBC_USE_C23_STRTOL 0
