#include "collector/symbols/dwarf.h"

#include <fnmatch.h>
#include <stdio.h>

#define UNITS_MAX (1u << 19)
#define ABBREVIATIONS_MAX 16
#define ATTRIBUTES_MAX 12

/* From the DWARF standard. */
enum {
	TAG_SUBPROGRAM = 0x2e,
	AT_NAME = 0x03,
	AT_STMT_LIST = 0x10,
	AT_LOW_PC = 0x11,
	AT_LANGUAGE = 0x13,
	LANGUAGE_HASKELL = 0x18,
	FORM_ADDR = 0x01,
	FORM_DATA2 = 0x05,
	FORM_DATA4 = 0x06,
	FORM_STRING = 0x08,
	FORM_BLOCK1 = 0x0a,
	FORM_FLAG = 0x0c,
	FORM_REF_ADDR = 0x10,
	FORM_FLAG_PRESENT = 0x19,
	LINE_EXTENDED = 0,
	LINE_COPY = 1,
	LINE_ADVANCE_PC = 2,
	LINE_ADVANCE_LINE = 3,
	LINE_SET_FILE = 4,
	LINE_CONST_ADD_PC = 8,
	LINE_SET_ADDRESS = 2, /* an extended one */
};

/* Reads on through a section. Past the end come zeros. */
struct dwarf_cursor {
	const struct elf_file *file;
	uint64_t at, end, held_at, held_end;
	uint8_t held[8192];
};

static void seek(struct dwarf_cursor *cursor, const ElfW(Shdr) * section, uint64_t offset)
{
	cursor->end = min_u64(section->sh_offset + section->sh_size, cursor->file->size);
	cursor->at = min_u64(section->sh_offset + offset, cursor->end);
}

static void skip(struct dwarf_cursor *cursor, uint64_t size)
{
	cursor->at += min_u64(size, cursor->end - cursor->at);
}

static uint8_t take_byte(struct dwarf_cursor *cursor)
{
	if (cursor->at < cursor->end &&
	    (cursor->at < cursor->held_at || cursor->at >= cursor->held_end)) {
		const size_t size = min_u64(cursor->end - cursor->at, sizeof(cursor->held));

		cursor->held_at = cursor->held_end = cursor->at;
		if (elf_file_read(cursor->file, cursor->held, size, cursor->at))
			cursor->held_end += size;
		else
			cursor->at = cursor->end;
	}
	return cursor->at < cursor->end ? cursor->held[cursor->at++ - cursor->held_at] : 0;
}

static uint64_t take_number(struct dwarf_cursor *cursor, unsigned size)
{
	uint64_t number = 0;

	for (unsigned i = 0; i < size; i++)
		number |= (uint64_t)take_byte(cursor) << 8 * i;
	return number;
}

static uint64_t take_leb128(struct dwarf_cursor *cursor, bool is_signed)
{
	uint64_t number = 0;

	for (unsigned shift = 0; shift < 63; shift += 7) {
		const uint8_t byte = take_byte(cursor);

		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return is_signed && byte & 0x40 ? number | UINT64_MAX << (shift + 7)
							: number;
	}
	return number;
}

/* Cut to fit. Returns whether it has any text. */
static bool take_string(struct dwarf_cursor *cursor, char *text, size_t size)
{
	size_t length = 0;

	for (uint8_t byte; (byte = take_byte(cursor));) {
		if (length + 1 < size)
			text[length++] = (char)byte;
	}
	text[length] = '\0';
	return length;
}

/* Ends the cursor where the unit that starts here does. Returns the unit's version. */
static unsigned enter_unit(struct dwarf_cursor *cursor)
{
	const uint64_t size = take_number(cursor, 4);

	cursor->end = min_u64(cursor->end, cursor->at + size);
	return take_number(cursor, 2);
}

static const ElfW(Shdr) * plain_section(const struct elf_file *file, const char *name)
{
	const ElfW(Shdr) *section = elf_file_section_named(file, name);

	return section && !(section->sh_flags & SHF_COMPRESSED) ? section : NULL;
}

void ghc_dwarf_read(struct ghc_dwarf *dwarf, const struct elf_file *file)
{
	const ElfW(Shdr) *ranges = plain_section(file, ".debug_aranges");
	struct dwarf_cursor cursor = {file};

	dwarf->info = plain_section(file, ".debug_info");
	dwarf->abbreviations = plain_section(file, ".debug_abbrev");
	dwarf->lines = plain_section(file, ".debug_line");
	if (!ranges || !dwarf->info || !dwarf->abbreviations || !dwarf->lines)
		return;
	for (seek(&cursor, ranges, 0); enter_unit(&cursor) == 2;
	     seek(&cursor, ranges, cursor.end - ranges->sh_offset)) {
		const uint32_t unit = take_number(&cursor, 4);

		skip(&cursor, 6);
		while (cursor.at < cursor.end && symbols_count(&dwarf->units) < UNITS_MAX) {
			const uint64_t start = take_number(&cursor, 8);
			const uint64_t size = take_number(&cursor, 8);

			if (start && size && (start | size) <= UINT32_MAX)
				buffer_append(&dwarf->units.sorted,
					      &(struct symbol){start, size, unit},
					      sizeof(struct symbol));
		}
	}
	symbols_sort(&dwarf->units);
}

struct dwarf_abbreviation {
	uint64_t tag, names[ATTRIBUTES_MAX], forms[ATTRIBUTES_MAX]; /* a form of 0 ends them */
};

static void read_abbreviations(struct dwarf_cursor *cursor, struct dwarf_abbreviation *all)
{
	for (uint64_t code, count = 0;
	     count < ABBREVIATIONS_MAX && (code = take_leb128(cursor, false)) &&
	     code < ABBREVIATIONS_MAX;
	     count++) {
		all[code].tag = take_leb128(cursor, false);
		skip(cursor, 1);
		for (size_t i = 0; i < ATTRIBUTES_MAX; i++) {
			all[code].names[i] = take_leb128(cursor, false);
			if (!(all[code].forms[i] = take_leb128(cursor, false)))
				break;
		}
	}
}

struct dwarf_entry {
	uint64_t tag, numbers[AT_LANGUAGE + 1]; /* by attribute */
	char name[256];
};

/* False at the unit's end, or at a form that GHC does not write. */
static bool take_entry(struct dwarf_cursor *cursor, const struct dwarf_abbreviation *all,
		       struct dwarf_entry *entry)
{
	static const uint8_t sizes[] = {[FORM_ADDR] = 8,
					[FORM_DATA2] = 2,
					[FORM_DATA4] = 4,
					[FORM_FLAG] = 1,
					[FORM_REF_ADDR] = 4};
	const struct dwarf_abbreviation *kind = &all[take_byte(cursor) % ABBREVIATIONS_MAX];

	entry->tag = kind->tag;
	for (size_t i = 0; i < ATTRIBUTES_MAX && kind->forms[i]; i++) {
		const uint64_t name = kind->names[i], form = kind->forms[i];

		if (form == FORM_STRING && name == AT_NAME)
			take_string(cursor, entry->name, sizeof(entry->name));
		else if (form == FORM_STRING)
			take_string(cursor, (char[1]){0}, 1);
		else if (form == FORM_BLOCK1)
			skip(cursor, take_byte(cursor));
		else if (form < ARRAY_SIZE(sizes) && sizes[form])
			entry->numbers[name <= AT_LANGUAGE ? name : 0] =
				take_number(cursor, sizes[form]);
		else if (form != FORM_FLAG_PRESENT)
			return false;
	}
	return cursor->at < cursor->end;
}

/* Runs a unit's line program, up to its first row in the place. The file is the unit's own. */
static uint32_t find_line(struct dwarf_cursor *cursor, const struct source_place *place)
{
	const unsigned version = enter_unit(cursor);
	uint64_t address = 0, line = 1, file = 1, own_file = 0;
	uint8_t operands[256] = {0};
	char name[256];

	if (version != 3 && version != 4)
		return 0;
	skip(cursor, version == 3 ? 6 : 7);

	const int64_t line_base = (take_byte(cursor) ^ 0x80) - 0x80; /* it is signed */
	const unsigned line_range = take_byte(cursor) ?: 1, first_special = take_byte(cursor);

	for (unsigned i = 1; i < first_special; i++)
		operands[i] = take_byte(cursor);
	while (take_string(cursor, name, sizeof(name)))
		continue;
	for (uint64_t number = 1; take_string(cursor, name, sizeof(name)); number++) {
		own_file = own_file || strcmp(name, basename(place->file)) != 0 ? own_file : number;
		for (int i = 0; i < 3; i++)
			take_leb128(cursor, false);
	}
	while (cursor->at < cursor->end) {
		const unsigned code = take_byte(cursor);

		if (code >= first_special) {
			address += (code - first_special) / line_range;
			line += line_base + (code - first_special) % line_range;
		} else if (code == LINE_EXTENDED) {
			const uint64_t size = take_leb128(cursor, false);

			if (take_byte(cursor) == LINE_SET_ADDRESS) {
				address = take_number(cursor, 8);
			} else if (size == 1) { /* the end of a sequence */
				line = file = 1;
			} else {
				skip(cursor, size - 1);
			}
		} else if (code == LINE_ADVANCE_PC) {
			address += take_leb128(cursor, false);
		} else if (code == LINE_ADVANCE_LINE) {
			line += take_leb128(cursor, true);
		} else if (code == LINE_SET_FILE) {
			file = take_leb128(cursor, false);
		} else if (code == LINE_CONST_ADD_PC) {
			address += (255 - first_special) / line_range;
		} else {
			for (unsigned i = 0; i < operands[code]; i++)
				take_leb128(cursor, false);
		}
		if ((code >= first_special || code == LINE_COPY) && file == own_file &&
		    address >= place->start && address < place->end)
			return line;
	}
	return 0;
}

bool ghc_dwarf_find(const struct ghc_dwarf *dwarf, const struct elf_file *file, uint64_t address,
		    struct source_place *place)
{
	const struct symbol *range =
		symbols_at(&dwarf->units, symbols_index_after(&dwarf->units, address) - 1);

	if (!range || address - range->address >= range->size)
		return false;

	struct dwarf_abbreviation all[ABBREVIATIONS_MAX] = {0};
	struct dwarf_cursor cursor = {file}, other = {file};
	struct dwarf_entry unit = {0}, entry = {0};

	seek(&cursor, dwarf->info, range->name);
	if (enter_unit(&cursor) != 3)
		return false;
	seek(&other, dwarf->abbreviations, take_number(&cursor, 4));
	read_abbreviations(&other, all);
	skip(&cursor, 1);
	if (!take_entry(&cursor, all, &unit) || unit.numbers[AT_LANGUAGE] != LANGUAGE_HASKELL)
		return false;

	/* GHC 9.0 gives a procedure the end of its first block, so each reaches to the next. */
	*place = (struct source_place){.end = (uint64_t)range->address + range->size};
	while (take_entry(&cursor, all, &entry)) {
		/* Later versions start it one byte early, for debuggers that look before a return.
		 */
		const uint64_t start = entry.numbers[AT_LOW_PC] + entry.numbers[AT_LOW_PC] % 2;

		if (entry.tag != TAG_SUBPROGRAM)
			continue;
		if (start > address) {
			place->end = min_u64(place->end, start);
			break;
		}
		place->start = start;
		memcpy(place->function, entry.name, sizeof(place->function));
	}
	snprintf(place->file, sizeof(place->file), "%s", unit.name);
	seek(&other, dwarf->lines, unit.numbers[AT_STMT_LIST]);
	place->line = find_line(&other, place);

	/* Code with no source has the name of a label, as c2NS. */
	if (!place->line || !fnmatch("[cu][0-9]??*", place->function, 0) ||
	    !fnmatch("*_info", place->function, 0))
		*place->function = '\0';
	return place->start;
}
