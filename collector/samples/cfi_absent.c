/* Replaces cfi.c in a build without libdw. */
#include <errno.h>

#include "collector/samples/cfi.h"

int cfi_load_library(struct error *error)
{
	return error_set(error, -ELIBACC, "this evtap was built without libdw");
}

struct cfi_file *cfi_file_create(int fd UNUSED)
{
	return NULL;
}

struct cfi_file *cfi_file_create_for_vdso(void)
{
	return NULL;
}

void cfi_file_destroy(struct cfi_file *file UNUSED)
{
}

enum cfi_step cfi_step(struct cfi_file *file UNUSED, uint64_t offset UNUSED,
		       struct stack_copy stack UNUSED, struct native_frame *frame UNUSED)
{
	return CFI_FAILED;
}
