#include "symbols/die.h"

#include <dwarf.h>
#include <glib.h>

#include "symbols/names.h"

const char *ct_die_string(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute value;
    return dwarf_formstring(dwarf_attr_integrate(die, attribute, &value));
}

uint64_t ct_die_number(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute value;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr_integrate(die, attribute, &value), &number);
    return number;
}

bool ct_die_flag(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute value;
    bool is_set = false;
    dwarf_formflag(dwarf_attr_integrate(die, attribute, &value), &is_set);
    return is_set;
}

Dwarf_Die ct_die_declaration(Dwarf_Die *die)
{
    Dwarf_Die declaration = *die;
    for (unsigned step = 0; step < CT_NESTING_LIMIT; step++) {
        Dwarf_Attribute link;
        Dwarf_Die next;
        if (!(dwarf_attr(&declaration, DW_AT_abstract_origin, &link) ||
              dwarf_attr(&declaration, DW_AT_specification, &link)) ||
            !dwarf_formref_die(&link, &next))
            break;
        declaration = next;
    }
    return declaration;
}

const char *ct_die_name(Dwarf_Die *die)
{
    return ct_die_string(die, DW_AT_name) ?: "";
}

const char *ct_die_linkage_name(Dwarf_Die *die)
{
    return ct_die_string(die, DW_AT_linkage_name) ?: ct_die_string(die, DW_AT_MIPS_linkage_name) ?: "";
}

const char *ct_die_any_name(Dwarf_Die *die)
{
    return *ct_die_name(die) ? ct_die_name(die) : ct_die_linkage_name(die);
}

static int language_of(Dwarf_Die *die)
{
    Dwarf_Die declaration = ct_die_declaration(die), unit;
    return dwarf_diecu(&declaration, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
}

bool ct_die_is_c(Dwarf_Die *die)
{
    int language = language_of(die);
    return language == DW_LANG_C89 || language == DW_LANG_C99 || language == DW_LANG_C11;
}

bool ct_die_is_fortran(Dwarf_Die *die)
{
    int language = language_of(die);
    return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 || language == DW_LANG_Fortran95 ||
           language == DW_LANG_Fortran03 || language == DW_LANG_Fortran08;
}

bool ct_die_is_cplusplus(Dwarf_Die *die)
{
    int language = language_of(die);
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

bool ct_die_is_call_operator(Dwarf_Die *function)
{
    return g_str_has_prefix(ct_die_name(function), "operator()");
}

bool ct_die_is_coroutine_body(Dwarf_Die *function)
{
    Dwarf_Die parameter;
    return ct_die_flag(function, DW_AT_artificial) && dwarf_child(function, &parameter) == 0 &&
           g_str_equal(ct_die_name(&parameter), "frame_ptr");
}

bool ct_die_is_part(Dwarf_Die *function)
{
    const char *name = ct_die_any_name(function);
    return ct_name_is_region(name) || ct_name_after_master(name) != name ||
           ct_die_is_coroutine_body(function);
}

bool ct_die_is_function(Dwarf_Die *die)
{
    return die && dwarf_tag(die) == DW_TAG_subprogram;
}

bool ct_die_is_class(Dwarf_Die *die)
{
    return die && (dwarf_tag(die) == DW_TAG_structure_type || dwarf_tag(die) == DW_TAG_class_type);
}

bool ct_die_is_closure(Dwarf_Die *type)
{
    Dwarf_Die member;
    if (!ct_die_is_class(type) || *ct_die_name(type))
        return false;
    for (int status = dwarf_child(type, &member); status == 0; status = dwarf_siblingof(&member, &member))
        if (ct_die_is_call_operator(&member))
            return true;
    return false;
}

static bool comes_before(Dwarf_Die *a, Dwarf_Die *b)
{
    static const unsigned attributes[] = {DW_AT_decl_line, DW_AT_decl_column};
    for (size_t i = 0; i < G_N_ELEMENTS(attributes); i++)
        if (ct_die_number(a, attributes[i]) != ct_die_number(b, attributes[i]))
            return ct_die_number(a, attributes[i]) < ct_die_number(b, attributes[i]);
    return a->addr < b->addr;
}

/* Both are closures, or classes of one name. */
static bool is_like(Dwarf_Die *other, Dwarf_Die *type)
{
    if (!*ct_die_name(type))
        return ct_die_is_closure(other);
    return ct_die_is_class(other) && g_str_equal(ct_die_name(other), ct_die_name(type));
}

static unsigned like_types_before(Dwarf_Die *scope, Dwarf_Die *type, unsigned depth)
{
    unsigned count = 0;
    Dwarf_Die child;
    for (int status = dwarf_child(scope, &child); status == 0 && depth < CT_NESTING_LIMIT;
         status = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) == DW_TAG_lexical_block ||
            (ct_die_is_function(&child) && ct_die_is_part(&child)))
            count += like_types_before(&child, type, depth + 1);
        else
            count += is_like(&child, type) && comes_before(&child, type);
    }
    return count;
}

unsigned ct_die_local_number(Dwarf_Die *scope, Dwarf_Die *type)
{
    return like_types_before(scope, type, 0) + 1;
}
