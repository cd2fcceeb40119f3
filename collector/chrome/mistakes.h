/* Mistakes that writers of traces often make, in plainer words than the parser's. */
#pragma once

#include "base/names.h"

/* The parser stopped just before `at`. NULL if it is none of those mistakes. */
const char *chrome_name_mistake(struct strview piece, size_t at);
