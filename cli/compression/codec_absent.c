#include "cli/compression/codec.h"

#include <errno.h>

int codec_check(UNUSED enum compression compression, struct error *error)
{
	return error_set(error, -ELIBACC,
			 "this evtap was built without libarchive, which compressed files need");
}

int codec_decompress(UNUSED struct decompression *job, struct error *error)
{
	return codec_check(COMPRESSION_NONE, error);
}

FILE *codec_compress(UNUSED int fd, UNUSED enum compression compression)
{
	errno = ELIBACC;
	return NULL;
}
