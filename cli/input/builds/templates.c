#include "cli/input/builds/templates.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "base/macros.h"

static bool is_of_word(char byte)
{
	return isalnum((unsigned char)byte) || byte == '_' || byte & 0x80;
}

static size_t length_of_first(const char *at, const char *const *texts)
{
	for (; *texts; texts++) {
		if (!strncmp(at, *texts, strlen(*texts)))
			return strlen(*texts);
	}
	return 0;
}

/* The angle brackets that follow the word `operator` and belong to it. */
static size_t operator_length(const char *at)
{
	static const char *const signs[] = {
		"<=>", "<<=", ">>=", "<<", ">>", "<=", ">=", "<", ">", "--", NULL};

	/* In `operator<<char>` the second bracket opens the arguments of `operator<`. */
	if (!strncmp(at, "<<", 2) && !strchr("<=,): ", at[2]))
		return 1;
	return length_of_first(at, signs);
}

/* Only a token of one byte can be a bracket. */
static size_t token_length(const char *at)
{
	static const char *const signs[] = {"->", " < ", " <= ", " >= ", " << ", NULL};
	size_t length = 0;

	if (at[0] == '\'' && at[1] && at[2] == '\'')
		return 3;
	while (is_of_word(at[length]))
		length++;
	if (length == strlen("operator") && !memcmp(at, "operator", length))
		length += operator_length(at + length);
	return length ?: length_of_first(at, signs) ?: 1;
}

/* Between parentheses stand expressions and lambdas' paths, where brackets need not pair. */
static const char *skip_arguments(const char *at)
{
	size_t angles = 0, parentheses = 0;

	do {
		if (*at == '(' || (*at == ')' && parentheses))
			parentheses += *at == '(' ? 1 : -1;
		else if (!parentheses && (*at == '<' || *at == '>'))
			angles += *at == '<' ? 1 : -1;
		at += token_length(at);
	} while (*at && angles);
	return at;
}

void template_fold(const char *name, char *out, size_t size)
{
	const char *const end = out + size - 1;

	while (*name) {
		const bool opens = *name == '<';
		const size_t length = opens ? strlen("<...>") : token_length(name);

		out = mempcpy(out, opens ? "<...>" : name, min_u64(length, end - out));
		name = opens ? skip_arguments(name) : name + length;
	}
	*out = '\0';
}
