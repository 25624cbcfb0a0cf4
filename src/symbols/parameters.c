#include "symbols/parameters.h"

#include <dwarf.h>

enum {
    TEXT_LIMIT = 4096, /* damaged DWARF can make a type hold itself many times over */
};

static void add_parameters(CtUnits *units, GString *text, Dwarf_Die *function, unsigned depth);

/* NULL for void. */
static Dwarf_Die *type_of(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute link;
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &link), type);
}

static void add_scoped_name(CtUnits *units, GString *text, Dwarf_Die *die, unsigned depth)
{
    Dwarf_Die *scope = depth < CT_NESTING_LIMIT ? ct_units_scope(units, die) : NULL;
    if (scope) {
        add_scoped_name(units, text, scope, depth + 1);
        g_string_append(text, "::");
    }
    const char *nameless = dwarf_tag(die) == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed}";
    g_string_append(text, ct_die_string(die, DW_AT_name) ?: nameless);
}

static const char *base_type_name(Dwarf_Die *type)
{
    static const char *const spellings[][2] = {{"short int", "short"},
                                               {"long int", "long"},
                                               {"long long int", "long long"},
                                               {"short unsigned int", "unsigned short"},
                                               {"long unsigned int", "unsigned long"},
                                               {"long long unsigned int", "unsigned long long"}};
    const char *name = ct_die_string(type, DW_AT_name) ?: "";
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
        if (g_str_equal(name, spellings[i][0]))
            return spellings[i][1];
    return name;
}

/* What a type that is made from another adds to its spelling, or NULL for any other type. */
static const char *suffix_of(int tag, bool is_outermost)
{
    switch (tag) {
    case DW_TAG_pointer_type:
    case DW_TAG_ptr_to_member_type:
        return "*";
    case DW_TAG_reference_type:
        return "&";
    case DW_TAG_rvalue_reference_type:
        return "&&";
    case DW_TAG_array_type:
        return "[]";
    case DW_TAG_const_type:
        return is_outermost ? "" : " const";
    case DW_TAG_volatile_type:
        return is_outermost ? "" : " volatile";
    case DW_TAG_typedef:
    case DW_TAG_restrict_type:
    case DW_TAG_subroutine_type:
        return "";
    default:
        return NULL;
    }
}

static void add_type(CtUnits *units, GString *text, Dwarf_Die *type, bool is_outermost, unsigned depth)
{
    if (!type || depth > CT_NESTING_LIMIT || text->len > TEXT_LIMIT) {
        g_string_append(text, "void");
        return;
    }
    int tag = dwarf_tag(type);
    const char *suffix = suffix_of(tag, is_outermost);
    Dwarf_Die inner;
    if (suffix) {
        add_type(units, text, type_of(type, &inner), is_outermost && !*suffix, depth + 1);
        g_string_append(text, suffix);
    } else if (tag == DW_TAG_base_type) {
        g_string_append(text, base_type_name(type));
    } else {
        add_scoped_name(units, text, type, depth);
    }
    if (tag == DW_TAG_subroutine_type)
        add_parameters(units, text, type, depth + 1);
}

static void add_parameters(CtUnits *units, GString *text, Dwarf_Die *function, unsigned depth)
{
    g_string_append_c(text, '(');
    size_t start = text->len;
    Dwarf_Die child, type;
    for (int status = dwarf_child(function, &child); status == 0; status = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) != DW_TAG_formal_parameter || ct_die_flag(&child, DW_AT_artificial))
            continue;
        g_string_append(text, text->len > start ? ", " : "");
        add_type(units, text, type_of(&child, &type), true, depth);
    }
    g_string_append_c(text, ')');
}

char *ct_parameters_spell(CtUnits *units, Dwarf_Die *function)
{
    GString *text = g_string_new(NULL);
    Dwarf_Die declaration = ct_die_declaration(function);
    add_parameters(units, text, &declaration, 0);
    return g_string_free(text, FALSE);
}

bool ct_parameters_have_const_this(Dwarf_Die *function)
{
    Dwarf_Die declaration = ct_die_declaration(function), self, pointer, object;
    if (dwarf_child(&declaration, &self) != 0 || !ct_die_flag(&self, DW_AT_artificial))
        return false;
    if (!type_of(&self, &pointer) || dwarf_peel_type(&pointer, &pointer) != 0)
        return false;
    return type_of(&pointer, &object) && dwarf_tag(&object) == DW_TAG_const_type;
}
