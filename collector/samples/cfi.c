/*
 * libdw works out the rules for an address, and this applies them. Its own loop, in libdwfl, is not
 * used: that guesses at a frame pointer where there are no rules, and has tables for each process.
 */
#include "collector/samples/cfi.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "base/buffer.h"
#include "base/library.h"

#define WORD sizeof(uint64_t)
#define RED_ZONE_BYTES 128
#define OPERANDS_MAX 16
#define CACHED_RULES 512 /* for each file, at about 600 bytes */

/* libdw brings libelf with it. */
/* clang-format off */
#define CFI_FUNCTIONS(X) \
	X(dwarf_cfi_addrframe) X(dwarf_cfi_end) X(dwarf_frame_cfa) X(dwarf_frame_info) \
	X(dwarf_frame_register) X(dwarf_getcfi_elf) X(elf_begin) X(elf_cntl) X(elf_end) \
	X(elf_memory) X(elf_version) X(gelf_getphdr)
/* clang-format on */

LIBRARY(elfutils, CFI_FUNCTIONS);
const char elfutils_soname[] = "libdw.so.1";

struct cfi_file {
	Elf *elf;
	Dwarf_CFI *cfi;
	struct buffer image;    /* of the vdso */
	struct buffer segments; /* of GElf_Phdr: those with code */
	struct cached_rules {
		uint64_t offset;
		Dwarf_Frame *rules;
	} cache[CACHED_RULES];
};

int cfi_load_library(struct error *error)
{
	const int err = elfutils_load(error);

	if (!err)
		elfutils.elf_version(EV_CURRENT);
	return err;
}

void cfi_file_destroy(struct cfi_file *file)
{
	if (!file)
		return;
	for (size_t i = 0; i < CACHED_RULES; i++)
		free(file->cache[i].rules);
	elfutils.dwarf_cfi_end(file->cfi);
	elfutils.elf_end(file->elf);
	buffer_finish(&file->image);
	buffer_finish(&file->segments);
	free(file);
}

static struct cfi_file *read_tables(struct cfi_file *file, Elf *elf)
{
	GElf_Phdr segment;

	file->elf = elf;
	for (int i = 0; elfutils.gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			buffer_append(&file->segments, &segment, sizeof(segment));
	}
	file->cfi = elfutils.dwarf_getcfi_elf(elf);
	elfutils.elf_cntl(elf, ELF_C_FDDONE);
	if (file->cfi)
		return file;
	cfi_file_destroy(file);
	return NULL;
}

/* The file is read and not mapped, as it may shrink. */
struct cfi_file *cfi_file_create(int fd)
{
	struct cfi_file *file = calloc(1, sizeof(*file));

	return file ? read_tables(file, elfutils.elf_begin(fd, ELF_C_READ, NULL)) : NULL;
}

/* Every process has the same one as we do. It ends with its sections' headers. */
struct cfi_file *cfi_file_create_for_vdso(void)
{
	const Elf64_Ehdr *vdso = (const void *)getauxval(AT_SYSINFO_EHDR);
	struct cfi_file *file = vdso ? calloc(1, sizeof(*file)) : NULL;

	if (!file)
		return NULL;
	buffer_append(&file->image, vdso, vdso->e_shoff + vdso->e_shnum * sizeof(Elf64_Shdr));
	return read_tables(file, elfutils.elf_memory((char *)file->image.bytes, file->image.size));
}

static Dwarf_Frame *find_rules(struct cfi_file *file, uint64_t offset)
{
	struct cached_rules *cached = &file->cache[offset % CACHED_RULES];

	if (cached->offset == offset)
		return cached->rules;
	free(cached->rules);
	*cached = (struct cached_rules){offset};
	buffer_for_each (const GElf_Phdr, segment, &file->segments) {
		Dwarf_Frame *rules;

		if (offset - segment->p_offset < segment->p_filesz &&
		    !elfutils.dwarf_cfi_addrframe(
			    file->cfi, offset - segment->p_offset + segment->p_vaddr, &rules))
			return cached->rules = rules;
	}
	return NULL;
}

struct rule_inputs {
	const struct native_frame *frame;
	struct stack_copy stack;
	uint64_t cfa; /* the caller's stack pointer */
};

static bool read_word(struct stack_copy stack, uint64_t address, uint64_t *out)
{
	if (stack.bytes.size < WORD || address - stack.address > stack.bytes.size - WORD)
		return false;
	memcpy(out, stack.bytes.bytes + (address - stack.address), WORD);
	return true;
}

static bool read_register(const struct native_frame *frame, uint64_t number, uint64_t addend,
			  uint64_t *out)
{
	if (number >= SAMPLE_REGISTERS || frame->unknown >> number & 1)
		return false;
	*out = frame->registers[number] + addend;
	return true;
}

static bool combine(uint8_t operation, uint64_t *left, uint64_t right)
{
	switch (operation) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_mul:
		*left *= right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_shl:
		*left <<= right % 64;
		return true;
	case DW_OP_ge:
		*left = (int64_t)*left >= (int64_t)right;
		return true;
	default:
		return false;
	}
}

/* It knows what compilers, linkers, libc and OpenSSL's assembly put in these tables. */
static bool evaluate(const struct rule_inputs *inputs, const Dwarf_Op *ops, size_t count,
		     uint64_t *out)
{
	uint64_t operands[OPERANDS_MAX];
	size_t depth = 0;
	bool is_sound = true;

	for (const Dwarf_Op *op = ops; is_sound && op < ops + count; op++) {
		if (depth == OPERANDS_MAX)
			return false;
		switch (op->atom) {
		case DW_OP_call_frame_cfa:
			operands[depth++] = inputs->cfa;
			break;
		case DW_OP_lit0 ... DW_OP_lit31:
			operands[depth++] = op->atom - DW_OP_lit0;
			break;
		case DW_OP_const1u ... DW_OP_consts:
			operands[depth++] = op->number;
			break;
		case DW_OP_breg0 ... DW_OP_breg31:
			is_sound = read_register(inputs->frame, op->atom - DW_OP_breg0, op->number,
						 &operands[depth++]);
			break;
		case DW_OP_regx:
		case DW_OP_bregx:
			is_sound = read_register(inputs->frame, op->number,
						 op->atom == DW_OP_bregx ? op->number2 : 0,
						 &operands[depth++]);
			break;
		case DW_OP_plus_uconst:
			is_sound = depth && combine(DW_OP_plus, &operands[depth - 1], op->number);
			break;
		case DW_OP_deref:
			is_sound = depth && read_word(inputs->stack, operands[depth - 1],
						      &operands[depth - 1]);
			break;
		case DW_OP_stack_value:
			break;
		default:
			is_sound = depth >= 2 &&
				   combine(op->atom, &operands[depth - 2], operands[depth - 1]);
			depth--;
		}
	}
	if (!is_sound || !depth)
		return false;
	*out = operands[depth - 1];
	return true;
}

static bool is_callee_saved(int number)
{
	return number == DWARF_RBX || number == DWARF_RBP ||
	       (number >= DWARF_R12 && number <= DWARF_R15);
}

/* The value that the register has in the caller. False if it cannot be known. */
static bool restore(const struct rule_inputs *inputs, Dwarf_Frame *rules, int number, uint64_t *out)
{
	Dwarf_Op room[3], *ops;
	uint64_t address;
	size_t count;

	if (elfutils.dwarf_frame_register(rules, number, room, &ops, &count))
		return false;
	if (count && (ops[count - 1].atom == DW_OP_stack_value || ops[0].atom == DW_OP_regx))
		return evaluate(inputs, ops, count, out);
	if (count && !evaluate(inputs, ops, count, &address))
		return false;
	/* In an epilogue, the rules still give the place from which a register has been popped. */
	if (count && inputs->stack.address - address - 1 >= RED_ZONE_BYTES)
		return read_word(inputs->stack, address, out);
	return is_callee_saved(number) && read_register(inputs->frame, number, 0, out);
}

static bool has_no_caller(Dwarf_Frame *rules)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	return !elfutils.dwarf_frame_register(rules, DWARF_RIP, room, &ops, &count) && !count &&
	       ops;
}

enum cfi_step cfi_step(struct cfi_file *file, uint64_t offset, struct stack_copy stack,
		       struct native_frame *frame)
{
	Dwarf_Frame *rules = find_rules(file, offset);
	struct rule_inputs inputs = {frame, stack};
	struct native_frame caller = {0};
	bool is_signal;
	Dwarf_Op *ops;
	size_t count;

	if (!rules || elfutils.dwarf_frame_info(rules, NULL, NULL, &is_signal) != DWARF_RIP)
		return CFI_FAILED;
	if (has_no_caller(rules))
		return CFI_IS_OUTERMOST;
	if (elfutils.dwarf_frame_cfa(rules, &ops, &count) ||
	    !evaluate(&inputs, ops, count, &inputs.cfa))
		return CFI_FAILED;
	for (int i = 0; i < SAMPLE_REGISTERS; i++)
		caller.unknown |= !restore(&inputs, rules, i, &caller.registers[i]) << i;
	caller.is_in_call = !is_signal;
	/* A stack grows down, so each step goes up, and the walk ends. */
	if (caller.unknown & (1 << DWARF_RIP | 1 << DWARF_RSP) ||
	    (!is_signal && caller.registers[DWARF_RSP] <= frame->registers[DWARF_RSP]))
		return CFI_FAILED;
	*frame = caller;
	return CFI_HAS_CALLER;
}
