#include "collector/symbols/local_code.h"

#include <stdlib.h>

#define USERS_BYTES (64u << 10)
#define SCAN_BYTES_MAX (512u << 10)
#define LABELS_MAX 512

bool local_code_read_symbol(const struct symbols *symbols, size_t index,
			    struct haskell_symbol *parsed)
{
	char symbol[1024];

	symbols_read_name(symbols, symbols_at(symbols, index), symbol, sizeof(symbol));
	return haskell_symbol_parse(parsed, symbol);
}

/* What the four bytes at `at` would refer to, as a jump, a lea or an address. They end at `next`.
 */
static uint64_t target_of(const uint8_t *at, uint64_t next)
{
	const bool is_relative = at[-1] == 0xe9 || (at[-2] == 0x0f && at[-1] >> 4 == 8) ||
				 (at[-2] == 0x8d && (at[-1] & 0xc7) == 5);
	int32_t operand;

	memcpy(&operand, at, sizeof(operand));
	return is_relative ? next + operand : (uint64_t)operand;
}

/* A static closure starts with the address of its code. Any other target stays as it is. */
static uint64_t follow_closure(const struct elf_file *file, const ElfW(Shdr) * data,
			       uint64_t target)
{
	const uint64_t untagged = target & ~UINT64_C(7);

	if (data && untagged - data->sh_addr < data->sh_size)
		elf_file_read(file, &target, sizeof(target),
			      untagged - data->sh_addr + data->sh_offset);
	return target;
}

/*
 * The lowest address from `start` on that the code from `users` to `end` leads to, directly or
 * through the code between. Only its own module can refer to local code.
 */
static uint64_t find_lowest_used(const struct elf_file *file, uint64_t start, uint64_t users,
				 uint64_t end)
{
	uint64_t lowest = users, offset;

	end = min_u64(end, users + USERS_BYTES);
	start = max_u64(start, sub_or_zero(end, SCAN_BYTES_MAX));
	if (file->header.e_machine != EM_X86_64 || end < start + 6 ||
	    !elf_file_offset_of(file, start, &offset))
		return lowest;

	const size_t size = min_u64(end - start, sub_or_zero(file->size, offset));
	const ElfW(Shdr) *data = elf_file_section_named(file, ".data");
	uint8_t *code = malloc(size + 1);

	if (code && size >= 6 && elf_file_read(file, code, size, offset)) {
		for (size_t at = size - 4; at >= 2 && start + at >= lowest; at--) {
			const uint64_t target =
				follow_closure(file, data, target_of(code + at, start + at + 4));

			if (target >= start && target < lowest)
				lowest = target;
		}
	}
	free(code);
	return lowest;
}

static uint64_t end_of(const struct symbol *symbol)
{
	return (uint64_t)symbol->address + symbol->size;
}

/* At most this much of the next module is known to be its own. */
static uint64_t end_of_module(const struct symbols *symbols, size_t index,
			      const struct haskell_symbol *first)
{
	struct haskell_symbol other;
	size_t last = index;

	while (last < index + LABELS_MAX && local_code_read_symbol(symbols, last + 1, &other) &&
	       haskell_symbols_share_module(first, &other))
		last++;
	return end_of(symbols_at(symbols, last));
}

void local_code_find(struct local_code *found, const struct symbols *symbols, size_t after,
		     uint64_t address)
{
	const struct symbol *previous = symbols_at(symbols, after - 1);
	const struct symbol *next = symbols_at(symbols, after);
	struct haskell_symbol *before = &found->modules[0], later;
	const bool follows_haskell = local_code_read_symbol(symbols, after - 1, before);

	found->module_count = 0;
	if (!next)
		return;
	found->start = previous ? end_of(previous) : 0;
	found->end = next->address;

	/* In a stripped file, functions of C lie in the gaps too. */
	if (!local_code_read_symbol(symbols, after, &later)) {
		found->module_count = follows_haskell && symbols->has_locals;
		return;
	}
	/* A module ends with its constructors. */
	if ((follows_haskell && haskell_symbols_share_module(before, &later)) ||
	    (symbols->has_locals && (!follows_haskell || before->is_constructor))) {
		*before = later;
		found->module_count = 1;
		return;
	}

	const uint64_t used = find_lowest_used(&symbols->file, found->start, next->address,
					       end_of_module(symbols, after, &later));

	if (address >= used)
		found->start = used;
	else
		found->end = used;
	if (address >= used || (follows_haskell && before->is_constructor))
		found->module_count = 0;
	else if (follows_haskell)
		found->module_count = 1;
	else
		return;
	found->modules[found->module_count++] = later;
}

static bool find_unit(const struct symbols *symbols, size_t index, int step,
		      struct haskell_symbol *label)
{
	struct haskell_symbol other;

	for (int i = step;
	     abs(i) <= LABELS_MAX && local_code_read_symbol(symbols, index + i, &other) &&
	     !strcmp(other.module, label->module);
	     i += step) {
		if (!other.is_label) {
			memcpy(label->unit, other.unit, sizeof(label->unit));
			label->is_label = false;
			return true;
		}
	}
	return false;
}

bool local_code_place_label(const struct symbols *symbols, size_t index,
			    struct haskell_symbol *label, struct haskell_symbol *owner)
{
	if (!find_unit(symbols, index, 1, label))
		find_unit(symbols, index, -1, label);
	if (!label->is_closure)
		return false;
	for (size_t i = index + 1;
	     i <= index + LABELS_MAX && local_code_read_symbol(symbols, i, owner) &&
	     !strcmp(owner->module, label->module);
	     i++) {
		const struct symbol *user = symbols_at(symbols, i),
				    *next = symbols_at(symbols, i + 1);

		if (!owner->is_closure)
			return find_lowest_used(&symbols->file, symbols_at(symbols, index)->address,
						user->address,
						user->size || !next ? end_of(user)
								    : next->address) <
			       symbols_at(symbols, index + 1)->address;
	}
	return false;
}
