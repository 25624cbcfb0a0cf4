/* -gsplit-dwarf leaves only a skeleton of each unit in the binary. The rest is in a .dwo file, or in the .dwp
 * package that those were gathered into. libdw before 0.191 knows no packages, and looks for a .dwo file with
 * the recorder's rights and in few places, so units are found and joined to their skeletons here. */
#pragma once

#include "base/cursor.h"
#include "symbols/binary.h"

typedef struct CtSplitDwarf CtSplitDwarf;

/* What it points to must outlive the search. */
typedef struct {
    CtRights *rights;
    const char *root;       /* as for ct_file_open */
    const char *path;       /* of the binary */
    const char *debug_path; /* of its separate debug file, or NULL */
} CtSplitSearch;

typedef struct {
    Dwarf_Die root, skeleton;
    CtCursor addresses;   /* its part of .debug_addr */
    CtCursor range_lists; /* its part of .debug_rnglists.dwo, or before DWARF 5 of .debug_ranges */
} CtSplitUnit;

/* `binary` holds the skeletons, and must outlive it. */
CtSplitDwarf *ct_split_dwarf_new(const CtBinary *binary, const CtSplitSearch *search);
void ct_split_dwarf_free(CtSplitDwarf *split_dwarf);

/* The rest of `unit`, which `split_dwarf` owns. NULL if it is no skeleton, or if the rest cannot be had; with
 * `is_needed`, ct_split_dwarf_problem then says why. */
const CtSplitUnit *ct_split_dwarf_open(CtSplitDwarf *split_dwarf, Dwarf_Die *unit, bool is_needed);

/* A note for the user, or NULL. */
const char *ct_split_dwarf_problem(const CtSplitDwarf *split_dwarf);

/* NULL if `unit` was not opened here. */
const CtSplitUnit *ct_split_dwarf_holding(const CtSplitDwarf *split_dwarf, Dwarf_CU *unit);

/* Appends a CtRange for each piece of the code of `die`, which libdw cannot tell without the skeleton. */
void ct_split_unit_add_ranges(const CtSplitUnit *unit, Dwarf_Die *die, GArray *ranges);

/* A cursor over what `whole` has from `offset` on. */
static inline CtCursor ct_cursor_from(CtCursor whole, uint64_t offset)
{
    ct_cursor_bytes(&whole, offset);
    return ct_cursor_part(&whole, ct_cursor_left(&whole));
}

/* An attribute that is an offset into a section, which libdw will not give if that section is absent; or 0.
 */
uint64_t ct_die_section_offset(Dwarf_Die *die, unsigned attribute);
