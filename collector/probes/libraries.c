#include "collector/probes/libraries.h"

#include "base/library_define.h"

LIBRARY_DEFINE(libbpf, BPF_FUNCTIONS)
LIBRARY_DEFINE(libelf, ELF_FUNCTIONS)
LIBRARY_DEFINE(libZydis, ZYDIS_FUNCTIONS)
