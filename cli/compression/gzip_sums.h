/* libarchive does not look at gzip's checksums, and damage often decompresses with no error. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether the members of the gzip file have the sums of all that it was decompressed to. */
bool gzip_sums_match(int gzip_fd, int plain_fd, uint64_t plain_size);
