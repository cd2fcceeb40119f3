#include "analyzer/trigger_rules.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/parse.h"

static char *trim(char *text)
{
	size_t size = strlen(text);

	while (size && strchr(" \t\r\n", text[size - 1]))
		text[--size] = 0;
	return text + strspn(text, " \t\r\n");
}

/* `word` lies in `copy`, at the same place as in the text. Returns NULL, or what is wrong. */
static const char *add_rule(struct trigger_rules *out, const char *copy, char *word)
{
	char *sign = strrchr(word, '>');

	if (!sign)
		return "has no '>': write NAME>LIMIT in quotes, such as 'request>250ms'";
	*sign = 0;

	const char *name = trim(word), *limit = trim(sign + 1);
	struct trigger_rule rule = {
		.kind = !strcmp(name, "GC")     ? OFFENDER_GC
			: !strcmp(name, "live") ? OFFENDER_LIVE
						: OFFENDER_SPAN,
		.name_at = name - copy,
		.name_size = strlen(name),
	};

	if (!*name)
		return "has no name before its '>'";
	if (rule.kind == OFFENDER_LIVE && parse_size(limit, &rule.limit))
		return "needs a size after its '>', such as 2GB";
	if (rule.kind != OFFENDER_LIVE && parse_duration(limit, &rule.limit))
		return "needs a time after its last '>', such as 250ms";
	if (!rule.limit || rule.limit > INT64_MAX / 2)
		return rule.limit ? "has a limit that is too large" : "needs a limit above zero";
	for (size_t i = 0; i < out->count; i++) {
		if (!strcmp(copy + out->rules[i].name_at, name))
			return "has the same name as an earlier trigger";
	}
	if (out->count == TRIGGERS_MAX)
		return "is one too many: the limit is 16 triggers";
	out->rules[out->count++] = rule;
	return NULL;
}

int trigger_rules_parse(const char *text, struct trigger_rules *out, char *why, size_t why_size)
{
	char copy[TRIGGER_TEXT_MAX], *rest = copy;

	*out = (struct trigger_rules){0};
	if (strlen(text) >= sizeof(copy)) {
		snprintf(why, why_size, "it is longer than %zu bytes", sizeof(copy) - 1);
		return -EINVAL;
	}
	memcpy(out->text, text, strlen(text));
	memcpy(copy, out->text, sizeof(copy));
	while (rest) {
		char *word = trim(strsep(&rest, ","));
		int size = (int)strnlen(word, 80);
		const char *fault = *word ? add_rule(out, copy, word) : NULL;

		if (fault) {
			snprintf(why, why_size, "'%.*s' %s", size, text + (word - copy), fault);
			return -EINVAL;
		}
	}
	return 0;
}
