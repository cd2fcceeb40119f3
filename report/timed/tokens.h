/* Cuts a script into words, numbers, strings and signs. Strings and comments are Haskell's. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum token_kind {
	TOKEN_END, /* also after an error */
	TOKEN_WORD,
	TOKEN_NUMBER,
	TOKEN_STRING,
	TOKEN_SIGN,
};

struct tokens {
	const char *path;
	const char *text, *at; /* UTF-8, ending in NUL */
	struct error *error;
	bool failed;

	enum token_kind kind; /* of the present token, which runs from `start` to `at` */
	const char *start;
	uint64_t number;      /* modulo 2^64 */
	struct buffer string; /* with a NUL that `size` counts */
};

/* Reads a file as UTF-8, whether it was saved as that or as UTF-16. Returns 0 or -errno. */
int tokens_load(const char *path, struct buffer *text, struct error *error);

void tokens_next(struct tokens *tokens);

/* Moves on if the present token is this word or sign. */
bool tokens_accept(struct tokens *tokens, const char *spelling);

/* Sets the error, with the line and column of `at`. Only the first error is kept. */
void tokens_fail(struct tokens *tokens, const char *at, const char *format, ...) PRINTF_LIKE(3, 4);
