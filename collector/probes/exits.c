#include "collector/probes/exits.h"

#include <dwarf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "collector/probes/abi.h"
#include "collector/probes/libraries.h"

#define INSTRUCTIONS_MAX (1 << 20)
#define DWARF_RSP 7

struct code_walk {
	const struct image *image;
	const struct image_function *function;
	Dwarf_CFI *unwind_table; /* NULL if the file has none */
	bool into_calls;         /* follow all that the function reaches, to judge a return probe */
	struct exits *exits;
	struct map seen;
	struct buffer ahead; /* of addresses */
};

/* What the unwind table says of a run of instructions. All zero if it says nothing. */
struct unwind_row {
	Dwarf_Addr start, end;
	bool has_frame; /* the stack has more on it than the return address */
};

struct instruction {
	uint64_t address;
	ZydisDecodedInstruction is;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool decode(const struct image *image, uint64_t address, struct instruction *out)
{
	size_t size;
	const uint8_t *code = image_code(image, address, &size);
	ZydisDecoder decoder;

	libZydis.ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	out->address = address;
	return code && ZYAN_SUCCESS(libZydis.ZydisDecoderDecodeFull(&decoder, code, size, &out->is,
								    out->operands));
}

static struct unwind_row unwind_row_at(const struct code_walk *walk, uint64_t address)
{
	struct unwind_row row = {0};
	Dwarf_Frame *frame;
	Dwarf_Op *rule;
	size_t length;

	if (!walk->unwind_table || libdw.dwarf_cfi_addrframe(walk->unwind_table, address, &frame))
		return row;
	libdw.dwarf_frame_info(frame, &row.start, &row.end, NULL);
	row.has_frame = !libdw.dwarf_frame_cfa(frame, &rule, &length) && length &&
			!(rule->atom == DW_OP_bregx && rule->number == DWARF_RSP &&
			  rule->number2 == sizeof(uint64_t));
	free(frame);
	return row;
}

static void visit_later(struct code_walk *walk, uint64_t address)
{
	buffer_append(&walk->ahead, &address, sizeof(address));
}

static void add_exit(struct code_walk *walk, uint64_t address, uint32_t cookie)
{
	buffer_append(&walk->exits->found, &(struct exit_point){address, cookie},
		      sizeof(struct exit_point));
}

/* The destination of a direct call or jump. 0 for an indirect one. */
static uint64_t destination(const struct instruction *at)
{
	return at->operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE
		       ? at->address + at->is.length + at->operands[0].imm.value.s
		       : 0;
}

/* The two ways in which compilers index a table: by addresses, or by offsets that are added. */
static bool is_switch(const struct instruction *at, ZydisRegister last_sum)
{
	const ZydisDecodedOperand *way = &at->operands[0];

	if (at->is.attributes & ZYDIS_ATTRIB_HAS_NOTRACK)
		return true;
	if (way->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return way->mem.base == ZYDIS_REGISTER_NONE &&
		       way->mem.index != ZYDIS_REGISTER_NONE;
	return way->type == ZYDIS_OPERAND_TYPE_REGISTER && way->reg.value == last_sum;
}

/* Jump tables are not decoded, so any instruction of the function may be next. */
static void visit_all(struct code_walk *walk, const struct image_function *function)
{
	struct instruction at;

	for (uint64_t address = function->address;
	     address < function->address + function->size && decode(walk->image, address, &at);
	     address += at.is.length)
		visit_later(walk, address);
}

/* The compiler splits NAME.cold and NAME.part.N off a function. Only its owner jumps to a .cold. */
static bool is_part_of(const char *part, const char *function)
{
	size_t stem = strcspn(function, ".");

	return strstr(part, ".cold") ||
	       (!strncmp(part, function, stem) && !strncmp(part + stem, ".part.", 6));
}

/* Whether a direct jump stays in the function's own code. */
static bool stays_inside(const struct code_walk *walk, uint64_t from, uint64_t to)
{
	const struct image_function *target = image_function_at(walk->image, to);

	if (to == walk->function->address || to - walk->function->address < walk->function->size)
		return true;
	if (target)
		return is_part_of(target->name, walk->function->name);

	/* A stripped file names no cold part. But a tail call never leads to code with a frame. */
	struct unwind_row row = unwind_row_at(walk, to);

	return row.has_frame || (from >= row.start && from < row.end);
}

static void on_jump(struct code_walk *walk, const struct instruction *at, ZydisRegister last_sum)
{
	const struct image_function *part = image_function_at(walk->image, at->address);
	uint64_t to = destination(at);
	uint32_t cookie = PROBE_TAIL_CALL;

	if (to && !image_is_stub(walk->image, to) &&
	    (walk->into_calls || stays_inside(walk, at->address, to))) {
		walk->exits->loops |= to == walk->function->address;
		visit_later(walk, to);
		return;
	}
	walk->exits->allows_return_probe = false;
	if (!to) {
		visit_all(walk, part ? part : walk->function);
		if ((part && is_switch(at, last_sum)) || unwind_row_at(walk, at->address).has_frame)
			return;
	}
	if (at->is.meta.category == ZYDIS_CATEGORY_COND_BR)
		cookie |= PROBE_IS_CONDITIONAL | (at->is.opcode & 0xf) << PROBE_CONDITION_SHIFT;
	add_exit(walk, at->address, cookie);
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister which)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == which;
}

/* A system call may be a clone, or a point at which the thread is cancelled and unwound. */
static bool may_switch_stacks(const struct instruction *at)
{
	return at->is.meta.category == ZYDIS_CATEGORY_SYSCALL ||
	       (at->is.operand_count_visible && is_register(at->operands, ZYDIS_REGISTER_RSP) &&
		at->operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE);
}

/* Whether the instruction may read the return address, given the frame's size here. */
static bool reads_return_address(const struct instruction *at, int64_t frame_size)
{
	for (size_t i = 0; i < at->is.operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &at->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    ((operand->mem.base == ZYDIS_REGISTER_RSP &&
		      operand->mem.disp.value >= frame_size) ||
		     (operand->mem.base == ZYDIS_REGISTER_RBP && operand->mem.disp.value == 8)))
			return true;
	}
	return false;
}

static int64_t frame_growth(const struct instruction *at)
{
	ZydisMnemonic does = at->is.mnemonic;

	if (does == ZYDIS_MNEMONIC_PUSH || does == ZYDIS_MNEMONIC_POP)
		return does == ZYDIS_MNEMONIC_PUSH ? 8 : -8;
	if ((does == ZYDIS_MNEMONIC_SUB || does == ZYDIS_MNEMONIC_ADD) &&
	    is_register(at->operands, ZYDIS_REGISTER_RSP) &&
	    at->operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return at->operands[1].imm.value.s * (does == ZYDIS_MNEMONIC_SUB ? 1 : -1);
	return 0;
}

/* Returns whether the next instruction can follow it. */
static bool step(struct code_walk *walk, const struct instruction *at, ZydisRegister last_sum)
{
	switch (at->is.meta.category) {
	case ZYDIS_CATEGORY_RET:
		add_exit(walk, at->address, PROBE_LEAVE);
		return false;
	case ZYDIS_CATEGORY_UNCOND_BR:
	case ZYDIS_CATEGORY_COND_BR:
		on_jump(walk, at, last_sum);
		return at->is.meta.category == ZYDIS_CATEGORY_COND_BR;
	case ZYDIS_CATEGORY_CALL:
		if (!destination(at) || image_is_stub(walk->image, destination(at)))
			walk->exits->allows_return_probe = false;
		else if (walk->into_calls)
			visit_later(walk, destination(at));
		return true;
	default:
		return at->is.mnemonic != ZYDIS_MNEMONIC_UD2 &&
		       at->is.mnemonic != ZYDIS_MNEMONIC_INT3 &&
		       at->is.mnemonic != ZYDIS_MNEMONIC_HLT;
	}
}

static int follow(struct code_walk *walk, uint64_t address)
{
	const struct image_function *function = image_function_at(walk->image, address);
	/* A call that never returns may be a function's last instruction. */
	uint64_t end = function ? function->address + function->size : UINT64_MAX;
	ZydisRegister last_sum = ZYDIS_REGISTER_NONE;
	int64_t frame_size = 0;
	struct instruction at;

	for (; address < end && !map_get(&walk->seen, address); address += at.is.length) {
		if (!decode(walk->image, address, &at) || walk->seen.count > INSTRUCTIONS_MAX)
			return -ENOEXEC;
		if (!map_put(&walk->seen, address, walk))
			return -ENOMEM;
		if (may_switch_stacks(&at) || reads_return_address(&at, frame_size))
			walk->exits->allows_return_probe = false;
		if (!step(walk, &at, last_sum))
			break;
		/* Without a symbol, the unwind table shows where the code ends. */
		if (!function && at.is.meta.category == ZYDIS_CATEGORY_CALL &&
		    unwind_row_at(walk, address).end == address + at.is.length)
			break;
		frame_size += frame_growth(&at);
		if (at.is.mnemonic == ZYDIS_MNEMONIC_ADD &&
		    at.operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    at.operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER)
			last_sum = at.operands[0].reg.value;
	}
	return 0;
}

static int run(struct code_walk walk)
{
	int err = 0;

	*walk.exits = (struct exits){.allows_return_probe = true};
	/* No jump leads to the code that catches an exception. */
	if (!walk.into_calls && walk.image->catches)
		visit_all(&walk, walk.function);
	visit_later(&walk, walk.function->address);
	while (!err && walk.ahead.size && (!walk.into_calls || walk.exits->allows_return_probe)) {
		walk.ahead.size -= sizeof(uint64_t);
		err = follow(&walk, *(uint64_t *)(void *)(walk.ahead.bytes + walk.ahead.size));
	}
	if (walk.ahead.failed || walk.exits->found.failed)
		err = -ENOMEM;
	map_finish(&walk.seen);
	buffer_finish(&walk.ahead);
	return err;
}

int exits_find(const struct image *image, const struct image_function *function, struct exits *out)
{
	Dwarf_CFI *unwind_table = libdw.dwarf_getcfi_elf(image->elf);
	struct exits deep;
	int err = run((struct code_walk){image, function, unwind_table, false, out});

	out->allows_return_probe =
		!run((struct code_walk){image, function, unwind_table, true, &deep}) &&
		deep.allows_return_probe && !deep.loops;
	buffer_finish(&deep.found);
	libdw.dwarf_cfi_end(unwind_table);
	return err;
}

bool instruction_is_emulated(const struct image *image, uint64_t address)
{
	struct instruction at;

	if (!decode(image, address, &at))
		return false;
	if (at.is.mnemonic == ZYDIS_MNEMONIC_PUSH)
		return at.operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER;
	return at.is.mnemonic == ZYDIS_MNEMONIC_NOP ||
	       (at.is.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE &&
		at.is.meta.category != ZYDIS_CATEGORY_RET && destination(&at));
}
