#include "collector/probes/exits.h"

#include <errno.h>

#include "base/map.h"
#include "collector/probes/libraries.h"

#define INSTRUCTIONS_MAX (1 << 20)

struct code_walk {
	const struct image *image;
	uint64_t entry;
	bool into_calls; /* it only asks whether the function is self-contained */
	struct exits *exits;
	ZydisDecoder decoder;
	struct map seen;
	struct buffer ahead; /* of addresses */
};

struct instruction {
	uint64_t address;
	ZydisDecodedInstruction is;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool decode(const struct code_walk *walk, uint64_t address, struct instruction *out)
{
	size_t size;
	const uint8_t *code = image_code(walk->image, address, &size);

	out->address = address;
	return code && ZYAN_SUCCESS(libZydis.ZydisDecoderDecodeFull(&walk->decoder, code, size,
								    &out->is, out->operands));
}

static void visit_later(struct code_walk *walk, uint64_t address)
{
	buffer_append(&walk->ahead, &address, sizeof(address));
}

static void add_exit(struct code_walk *walk, uint64_t address)
{
	buffer_append(&walk->exits->addresses, &address, sizeof(address));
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
	     address < function->address + function->size && decode(walk, address, &at);
	     address += at.is.length)
		visit_later(walk, address);
}

static void on_jump(struct code_walk *walk, const struct instruction *at, ZydisRegister last_sum)
{
	const struct image_function *function = image_function_at(walk->image, at->address);
	uint64_t to = destination(at);

	if (to && !image_is_stub(walk->image, to)) {
		walk->exits->loops |= to == walk->entry;
		visit_later(walk, to);
		return;
	}
	walk->exits->is_self_contained = false;
	if (!to && function)
		visit_all(walk, function);
	if (!to && function && is_switch(at, last_sum))
		return;
	/*
	 * For a conditional jump, probe the stub that it goes to. Only this jump reaches the stub
	 * with this stack pointer.
	 */
	add_exit(walk, at->is.meta.category == ZYDIS_CATEGORY_COND_BR ? to : at->address);
	walk->exits->jumps_away = true;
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
		add_exit(walk, at->address);
		return false;
	case ZYDIS_CATEGORY_UNCOND_BR:
	case ZYDIS_CATEGORY_COND_BR:
		on_jump(walk, at, last_sum);
		return at->is.meta.category == ZYDIS_CATEGORY_COND_BR;
	case ZYDIS_CATEGORY_CALL:
		if (!destination(at) || image_is_stub(walk->image, destination(at)))
			walk->exits->is_self_contained = false;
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
		if (!decode(walk, address, &at) || walk->seen.count > INSTRUCTIONS_MAX)
			return -ENOEXEC;
		if (!map_put(&walk->seen, address, walk))
			return -ENOMEM;
		if (may_switch_stacks(&at) || reads_return_address(&at, frame_size))
			walk->exits->is_self_contained = false;
		if (!step(walk, &at, last_sum))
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
	const struct image_function *function = image_function_at(walk.image, walk.entry);
	int err = 0;

	libZydis.ZydisDecoderInit(&walk.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	walk.exits->is_self_contained = true;
	/* No jump leads to the code that catches an exception. */
	if (function && !walk.into_calls && walk.image->catches)
		visit_all(&walk, function);
	visit_later(&walk, walk.entry);
	while (!err && walk.ahead.size && (!walk.into_calls || walk.exits->is_self_contained)) {
		walk.ahead.size -= sizeof(uint64_t);
		err = follow(&walk, *(uint64_t *)(void *)(walk.ahead.bytes + walk.ahead.size));
	}
	if (walk.ahead.failed || walk.exits->addresses.failed)
		err = -ENOMEM;
	map_finish(&walk.seen);
	buffer_finish(&walk.ahead);
	return err;
}

int exits_find(const struct image *image, uint64_t entry, struct exits *out)
{
	struct exits deep = {0};

	*out = (struct exits){0};

	int err = run((struct code_walk){image, entry, false, out});

	out->is_self_contained =
		!run((struct code_walk){image, entry, true, &deep}) && deep.is_self_contained;
	buffer_finish(&deep.addresses);
	return err;
}
