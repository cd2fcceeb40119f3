#include "collector/symbols/haskell_names.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/digits.h"
#include "base/macros.h"

static bool is_upper(char c)
{
	return c >= 'A' && c <= 'Z';
}

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static bool matches_any(const char *name, const char *const *globs, size_t count)
{
	while (count--) {
		if (!fnmatch(globs[count], name, 0))
			return true;
	}
	return false;
}

static char *put_utf8(char *out, unsigned long code)
{
	const int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	*out++ = (char)(more ? 0xff80 >> more | code >> 6 * more : code);
	for (int i = more; i--;)
		*out++ = (char)(0x80 | (code >> 6 * i & 0x3f));
	return out;
}

/* Z3T is (,,) and Z3H is (#,,#). */
static char *put_tuple(char *out, unsigned long arity, bool is_unboxed)
{
	out = stpcpy(out, is_unboxed ? "(#" : "(");
	for (; arity > 1; arity--)
		*out++ = ',';
	return stpcpy(out, is_unboxed ? "#)" : ")");
}

/* Decodes the escape at `*from`, in at most 70 bytes. NULL if there is no such escape. */
static char *decode_escape(char *out, const char **from)
{
	static const char codes[] = "zzZZzizuzmzdzhzqzazbzczezgzlznzpzrzsztzvZLZRZMZNZC";
	static const char plain[] = "zZ._-$#'&|^=><!+\\/*%()[]:";
	const char *at = *from;

	if (is_digit(at[1])) {
		char *end;
		const unsigned long number = strtoul(at + 1, &end, *at == 'z' ? 16 : 10);

		*from = end + 1;
		if (*at == 'z')
			return *end == 'U' && number && number < 0x110000 ? put_utf8(out, number)
									  : NULL;
		return (*end == 'T' || *end == 'H') && number <= 64
			       ? put_tuple(out, number, *end == 'H')
			       : NULL;
	}
	for (size_t i = 0; plain[i]; i++) {
		if (codes[2 * i] == at[0] && codes[2 * i + 1] == at[1]) {
			*from += 2;
			*out = plain[i];
			return out + 1;
		}
	}
	return NULL;
}

/* Undoes GHC's z-encoding of the text up to an underscore. A long text is cut. */
static bool decode(char text[HASKELL_PART_SIZE], const char *from)
{
	char *out = text;

	while (out && *from && *from != '_' && out < text + HASKELL_PART_SIZE - 72) {
		if (*from == 'z' || *from == 'Z')
			out = decode_escape(out, &from);
		else
			*out++ = *from++;
	}
	if (out)
		*out = '\0';
	return out && out > text;
}

static const char *next_part(const char *part)
{
	return strchr(part, '_') + 1;
}

/* As _Data.Foo_go3_s180_entry. The module is not encoded. A top-level name's unique starts with r.
 */
static bool parse_label(struct haskell_symbol *parsed, const char *symbol, const char *kind)
{
	const char *unique = memrchr(symbol, '_', kind - symbol);
	const char *name = unique ? memrchr(symbol, '_', unique - symbol) : NULL;

	if (!name || name == symbol || !is_upper(symbol[1]) || strcmp(kind, "_info") == 0)
		return false;
	snprintf(parsed->module, sizeof(parsed->module), "%.*s", (int)(name - symbol - 1),
		 symbol + 1);
	parsed->is_label = true;
	parsed->is_closure = unique[1] == 's';
	return decode(parsed->name, name + 1);
}

bool haskell_symbol_parse(struct haskell_symbol *parsed, const char *symbol)
{
	const char *kind = strrchr(symbol, '_');
	size_t parts = 0;

	if (!kind ||
	    (strcmp(kind, "_info") != 0 && strcmp(kind, "_slow") != 0 &&
	     strcmp(kind, "_entry") != 0) ||
	    starts_with(symbol, "stg_"))
		return false;
	parsed->is_constructor = parsed->is_label = parsed->is_closure = false;
	*parsed->unit = '\0';
	if (*symbol == '_')
		return parse_label(parsed, symbol, kind);
	for (const char *at = symbol; at <= kind; at++)
		parts += *at == '_';
	parsed->is_constructor = parts > 2 && kind - symbol > 4 && starts_with(kind - 4, "_con_");
	parts -= parsed->is_constructor;
	if (parts == 3 && !decode(parsed->unit, symbol))
		return false;
	symbol = parts == 3 ? next_part(symbol) : symbol;
	if ((parts != 2 && parts != 3) || !decode(parsed->module, symbol))
		return false;
	if (!strcmp(parsed->module, ":Main")) /* GHC's wrapper round main */
		strcpy(parsed->module, "Main");
	if (!strcmp(parsed->module, "Data.OldList")) /* a hidden module, which nobody imports */
		strcpy(parsed->module, "Data.List");
	return is_upper(*parsed->module) && decode(parsed->name, next_part(symbol));
}

bool haskell_symbols_share_module(const struct haskell_symbol *one,
				  const struct haskell_symbol *other)
{
	return !strcmp(one->module, other->module) &&
	       (one->is_label || other->is_label || !strcmp(one->unit, other->unit));
}

bool haskell_symbol_is_own(const struct haskell_symbol *symbol)
{
	if (symbol->is_label)
		return !strcmp(symbol->module, "Main");
	return !*symbol->unit || strstr(symbol->unit, "-inplace");
}

bool haskell_is_operator(const char *name)
{
	return *name && strchr("!#$%&*+./<=>?@\\^|-~:", *name);
}

static size_t length_without_digits(const char *name)
{
	size_t length = strlen(name);

	while (length && is_digit(name[length - 1]))
		length--;
	return length;
}

unsigned haskell_stem_length(const char *name)
{
	static const char *const whole[] = {
		"*[fF]old[lr]1", "*[fF]old1",     "*[fF]oldMap1", "*scan[lr]1",  "*zip[3-7]",
		"*zipWith[3-7]", "lift[AM][2-5]", "*[mM]any1",    "*By1",        "*While1",
		"chain[lr]1",    "*[Ww]ord8",     "*[Ii]nt8",     "*[Uu]tf8",    "*UTF8",
		"*[Cc]har8",     "*[Ll]atin1",    "*[a-zA-Z]16",  "*[a-zA-Z]32", "*[a-zA-Z]64",
		"*[a-zA-Z]128",  "*[a-zA-Z]256",  "*[a-zA-Z]512", "*log2",       "*log10",
		"atan2",
	};
	const size_t length = length_without_digits(name);

	return name[length] && !matches_any(name, whole, ARRAY_SIZE(whole)) ? length : 0;
}

/* GHC puts $w before a worker, $s before a specialisation, and poly_ before a lifted function. */
static const char *skip_prefixes(const char *name, bool *is_method)
{
	for (;;) {
		if (starts_with(name, "poly_") && name[5]) {
			name += 5;
		} else if (starts_with(name, "$dm") && name[3]) {
			name += 3;
		} else if (*name == '$' && name[1] && strchr("wsWcbm", name[1]) && name[2]) {
			*is_method |= name[1] == 'c';
			name += 2;
		} else {
			return name;
		}
	}
}

/* Names that GHC makes up, or that every module uses for its loops. */
static bool says_nothing(const char *name)
{
	static const char *const words[] = {"",     "lvl",  "ds",   "sat", "eta", "go",
					    "wild", "fail", "lgo",  "$j",  "$d",  "w",
					    "exit", "ipv",  "karg", "z"};
	const size_t length = length_without_digits(name);

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (strlen(words[i]) == length && !strncmp(words[i], name, length))
			return true;
	}
	return starts_with(name, "$d") || starts_with(name, "$cp") || starts_with(name, "$p");
}

/* Where the next of the names starts that GHC has joined, as in insert_$sgo4 or nub_go. */
static char *find_join(char *name)
{
	for (char *at = name; *at && (at = strchr(at + 1, '_'));) {
		if (at[1] == '$' || (at[1] && says_nothing(at + 1) && !is_digit(at[1]) && at[2]))
			return at - name == 4 && starts_with(name, "poly") ? NULL : at;
	}
	return NULL;
}

/* In `user_part`, the first only refers to the second. So the last that says something counts. */
void haskell_function_of(struct haskell_function *function, const char *name)
{
	char copy[HASKELL_PART_SIZE];

	*function = (struct haskell_function){0};
	snprintf(copy, sizeof(copy), "%s", name);
	for (char *next = copy; next;) {
		bool is_method = false;
		char *part = next + (skip_prefixes(next, &is_method) - next);

		next = find_join(part);
		if (next)
			*next++ = '\0';
		if (starts_with(part, "$f") && part[2]) {
			snprintf(function->instance, sizeof(function->instance), "%.*s",
				 (int)(haskell_stem_length(part + 2) ?: strlen(part)), part + 2);
			*function->name = '\0';
		} else if (!says_nothing(part)) {
			snprintf(function->name, sizeof(function->name), "%s", part);
			if (haskell_is_operator(part) || (is_method && haskell_stem_length(part)))
				function->name[length_without_digits(part)] = '\0';
			function->is_method = is_method;
		}
	}
	if (*function->name && !function->is_method)
		*function->instance = '\0';
}

void haskell_function_print(char *text, unsigned size, const char *module,
			    const struct haskell_function *function)
{
	const bool in_brackets = haskell_is_operator(function->name);

	if (!*function->name)
		snprintf(text, size, "%s (instance %s)", module, function->instance);
	else
		snprintf(text, size, "%s.%s%s%s%s%s%s", module, in_brackets ? "(" : "",
			 function->name, in_brackets ? ")" : "",
			 *function->instance ? " (instance " : "", function->instance,
			 *function->instance ? ")" : "");
}
