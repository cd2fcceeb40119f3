#pragma once

#include <archive.h>
#include <archive_entry.h>

#include "base/library.h"

/* clang-format off */
#define LIBARCHIVE_FUNCTIONS(X) \
	X(archive_entry_free) X(archive_entry_new) X(archive_entry_set_filetype) X(archive_errno) \
	X(archive_error_string) X(archive_filter_bytes) X(archive_read_data_block) \
	X(archive_read_free) X(archive_read_new) X(archive_read_next_header) X(archive_read_open) \
	X(archive_read_support_filter_gzip) X(archive_read_support_filter_xz) \
	X(archive_read_support_filter_zstd) X(archive_read_support_format_empty) \
	X(archive_read_support_format_raw) X(archive_write_add_filter_by_name) \
	X(archive_write_close) X(archive_write_data) X(archive_write_free) X(archive_write_header) \
	X(archive_write_new) X(archive_write_open) X(archive_write_set_bytes_per_block) \
	X(archive_write_set_format_raw)
/* clang-format on */

LIBRARY(libarchive, LIBARCHIVE_FUNCTIONS);
