/* What stands before a line table's program: the settings of its machine, and the files that its rows name.
 */
#pragma once

#include <elfutils/libdw.h>

#include "base/cursor.h"

/* Any may be NULL. */
typedef struct {
    const Elf_Data *lines;        /* .debug_line */
    const Elf_Data *line_strings; /* .debug_line_str */
    const Elf_Data *strings;      /* .debug_str */
} CtLineSections;

typedef struct {
    uint16_t version;
    bool is_64_bit;
    uint8_t instruction_size;
    int8_t line_base;
    uint8_t line_range;
    uint8_t opcode_base;
    const uint8_t *operand_counts; /* of the standard opcodes, from 1 */
    CtCursor names;                /* the lists of folders and files */
    CtCursor program;
} CtLineHeader;

/* The strings lie in the sections, and either may be NULL. */
typedef struct {
    const char *folder;
    const char *name;
} CtLineFile;

/* False if there is no sound header at `offset` in .debug_line. */
bool ct_line_header_read(const CtLineSections *sections, uint64_t offset, CtLineHeader *header);

/* Appends a CtLineFile for each file number from 0, as far as the lists are sound. `compiled_in` is the
 * unit's own folder or NULL; tables before DWARF 5 leave it out. */
void ct_line_header_files(const CtLineHeader *header, const CtLineSections *sections, const char *compiled_in,
                          GArray *files);
