/* Values as people type them. Each returns 0, -EINVAL or -ERANGE, and ignores the locale. */
#pragma once

#include <stdint.h>

/* Decimal digits and nothing else. */
int parse_count(const char *text, uint64_t *count);

/* 250ms, 1.5s, 2m, 1h; also ns, us and d. A bare number is of seconds. */
int parse_duration(const char *text, uint64_t *ns);

/* 4096, 64k, 1.5M, 2GiB: all powers of 1024. */
int parse_size(const char *text, uint64_t *bytes);

/* USR2, SIGUSR2, usr2, RTMIN+3 or 12. */
int parse_signal(const char *text, int *number);
