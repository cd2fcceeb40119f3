#include "collector/probes/operands.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/user.h>

/* The kernel's struct pt_regs starts as this does. */
#define AT(name) ((int16_t)offsetof(struct user_regs_struct, name))
#define NUMBERED(n)                                                                                \
	{                                                                                          \
		AT(r##n),                                                                          \
		{                                                                                  \
			"r" #n, "r" #n "d", "r" #n "w", "r" #n "b"                                 \
		}                                                                                  \
	}
#define HIGH_BYTE 4

static const char unknown_form[] = "is in a form that evtap cannot read";

static const struct {
	int16_t offset;
	const char *names[HIGH_BYTE + 1];
} registers[] = {
	{AT(rax), {"rax", "eax", "ax", "al", "ah"}},
	{AT(rbx), {"rbx", "ebx", "bx", "bl", "bh"}},
	{AT(rcx), {"rcx", "ecx", "cx", "cl", "ch"}},
	{AT(rdx), {"rdx", "edx", "dx", "dl", "dh"}},
	{AT(rsi), {"rsi", "esi", "si", "sil"}},
	{AT(rdi), {"rdi", "edi", "di", "dil"}},
	{AT(rbp), {"rbp", "ebp", "bp", "bpl"}},
	{AT(rsp), {"rsp", "esp", "sp", "spl"}},
	{AT(rip), {"rip"}},
	NUMBERED(8),
	NUMBERED(9),
	NUMBERED(10),
	NUMBERED(11),
	NUMBERED(12),
	NUMBERED(13),
	NUMBERED(14),
	NUMBERED(15),
};

static void set_register(struct probe_operand *out, int16_t offset)
{
	out->base = offset;
	out->index = PROBE_NO_REGISTER;
	out->size = sizeof(uint64_t);
	out->is_signed = true;
}

void operand_of_argument(unsigned number, struct probe_operand *out)
{
	static const int16_t passed_in[] = {AT(rdi), AT(rsi), AT(rdx), AT(rcx), AT(r8), AT(r9)};

	if (number < ARRAY_SIZE(passed_in)) {
		set_register(out, passed_in[number]);
		return;
	}
	/* The rest lie above the return address. */
	set_register(out, AT(rsp));
	out->constant = (int64_t)((number - ARRAY_SIZE(passed_in) + 1) * sizeof(uint64_t));
	out->loads = 1;
}

void operand_of_result(struct probe_operand *out)
{
	set_register(out, AT(rax));
}

static bool take(const char **at, char letter)
{
	const bool is_there = **at == letter;

	*at += is_there;
	return is_there;
}

/* Leaves the text as it is, unless a register that we know comes next. */
static int16_t take_register(const char **at)
{
	size_t size = 0;

	if (**at != '%')
		return PROBE_NO_REGISTER;
	while (isalnum((unsigned char)(*at)[1 + size]))
		size++;
	for (size_t i = 0; i < ARRAY_SIZE(registers); i++) {
		for (int form = 0; form <= HIGH_BYTE && registers[i].names[form]; form++) {
			const char *name = registers[i].names[form];

			if (strlen(name) != size || memcmp(name, *at + 1, size) != 0)
				continue;
			*at += 1 + size;
			return (int16_t)(registers[i].offset + (form == HIGH_BYTE));
		}
	}
	return PROBE_NO_REGISTER;
}

/* Numbers and symbols, as in 40+stats, table+8 or -16. There may be none. */
static const char *take_sum(const char **at, const struct image *image, uint64_t *sum,
			    bool *has_symbol)
{
	while (**at && **at != '(') {
		const bool is_negative = !take(at, '+') && take(at, '-');
		const int size = (int)strcspn(*at, "+-(@%:");
		char name[512], *end;
		uint64_t term;

		if (!size || (*at)[size] == '@')
			return unknown_form;
		snprintf(name, sizeof(name), "%.*s", size, *at);
		*at += size;
		if (isdigit((unsigned char)*name)) {
			term = strtoull(name, &end, 0);
			if (*end)
				return unknown_form;
		} else if ((term = image_symbol_address(image, name))) {
			*has_symbol = true;
		} else {
			return "refers to a symbol that is missing from the file, or is in it "
			       "twice";
		}
		*sum += is_negative ? -term : term;
	}
	return NULL;
}

/* What follows the bracket in (BASE,INDEX,SCALE), of which any part may be left out. */
static bool take_address(const char **at, struct probe_operand *out)
{
	out->base = take_register(at);
	if (take(at, ','))
		out->index = take_register(at);
	out->scale = 1;
	if (take(at, ',') && isdigit((unsigned char)**at))
		out->scale = *(*at)++ - '0';
	return take(at, ')');
}

/* An operand in the assembler's AT&T syntax: %REGISTER, $CONSTANT, or an address in memory. */
static const char *parse(const char *at, const struct image *image, uint64_t probe_address,
			 struct probe_operand *out)
{
	uint64_t sum = 0;
	bool has_symbol = false;

	out->index = PROBE_NO_REGISTER;
	out->base = take_register(&at);
	if (out->base != PROBE_NO_REGISTER)
		return *at ? unknown_form : NULL;
	out->loads = !take(&at, '$');

	const char *wrong = *at ? take_sum(&at, image, &sum, &has_symbol) : unknown_form;

	if (wrong)
		return wrong;
	if ((take(&at, '(') && !take_address(&at, out)) || *at ||
	    (out->base == AT(rip) && !has_symbol))
		return unknown_form;
	/* At a hit, the instruction pointer is the probe's address, wherever the file was loaded.
	 */
	out->constant = (int64_t)(sum - (out->base == AT(rip) ? probe_address : 0));
	return NULL;
}

/* The note has SIZE@OPERAND for each argument. A negative size means that it is signed. */
const char *operand_of_probe(const struct image *image, const struct image_probe *probe,
			     unsigned number, struct probe_operand *out)
{
	const char *at = probe->arguments + strspn(probe->arguments, " ");
	char word[600], *rest;

	for (; number; number--) {
		at += strcspn(at, " ");
		at += strspn(at, " ");
	}
	if (!*at)
		return "does not exist (the first is arg0)";
	snprintf(word, sizeof(word), "%.*s", (int)strcspn(at, " "), at);

	const long size = strtol(word, &rest, 10);

	if (*rest == 'f')
		return "is a floating-point number, which evtap cannot read";
	if (*rest != '@' || size < -8 || size > 8 || __builtin_popcountl(labs(size)) != 1)
		return unknown_form;
	out->size = labs(size);
	out->is_signed = size < 0;
	return parse(rest + 1, image, probe->address, out);
}
