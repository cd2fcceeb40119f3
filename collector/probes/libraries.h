/* The libraries that probes use. */
#pragma once

#include <Zydis/Zydis.h>
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <elfutils/libdw.h>
#include <gelf.h>

#include "base/library.h"

/* clang-format off */
#define BPF_FUNCTIONS(X) \
	X(bpf_link_create) X(bpf_map_get_next_key) X(bpf_prog_load) \
	X(bpf_map__fd) X(bpf_map__max_entries) X(bpf_map__set_max_entries) \
	X(libbpf_num_possible_cpus) X(bpf_map_delete_elem) X(bpf_map_lookup_elem) \
	X(bpf_map_update_elem) X(bpf_object__close) X(bpf_object__find_map_by_name) \
	X(bpf_object__find_map_fd_by_name) X(bpf_object__find_program_by_name) \
	X(bpf_object__load) X(bpf_object__next_program) X(bpf_object__open_mem) \
	X(bpf_prog_test_run_opts) X(bpf_program__autoload) X(bpf_program__fd) \
	X(bpf_program__section_name) X(bpf_program__set_autoload) \
	X(bpf_program__set_expected_attach_type) X(bpf_raw_tracepoint_open) X(libbpf_set_print) \
	X(ring_buffer__consume) X(ring_buffer__free) X(ring_buffer__new)
#define ELF_FUNCTIONS(X) \
	X(elf_begin) X(elf_end) X(elf_getdata) X(elf_getshdrstrndx) X(elf_nextscn) \
	X(elf_rawfile) X(elf_strptr) X(elf_version) X(gelf_getehdr) X(gelf_getnote) \
	X(gelf_getphdr) X(gelf_getshdr) X(gelf_getsym)
#define DW_FUNCTIONS(X) \
	X(dwarf_cfi_addrframe) X(dwarf_cfi_end) X(dwarf_frame_cfa) X(dwarf_frame_info) \
	X(dwarf_getcfi_elf)
#define ZYDIS_FUNCTIONS(X) X(ZydisDecoderDecodeFull) X(ZydisDecoderInit)
/* clang-format on */

LIBRARY(libbpf, BPF_FUNCTIONS);
LIBRARY(libdw, DW_FUNCTIONS);
LIBRARY(libelf, ELF_FUNCTIONS);
LIBRARY(libZydis, ZYDIS_FUNCTIONS);
