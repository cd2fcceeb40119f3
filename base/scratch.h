#pragma once

/* Opens a private file with no name, in TMPDIR. Returns its descriptor or a negative errno. */
int scratch_open(void);

/* Likewise, but with no TMPDIR it tries /var/tmp first, as /tmp is often memory. */
int scratch_open_large(void);

/* Fills PATH_MAX bytes with a name in TMPDIR, for mkdtemp(). */
void scratch_template(char *path);
