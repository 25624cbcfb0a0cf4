#include "symbols/kernel_symbols.h"

#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "base/order.h"

enum {
    /* The kernel gives no sizes. A longer gap than this lies between modules, not inside a function. */
    FUNCTION_LIMIT = 1 << 18,
};

typedef struct {
    uint64_t start;
    uint32_t name; /* an offset in `names` */
    bool is_global;
} Symbol;

struct CtKernelSymbols {
    GArray *symbols; /* by start */
    GString *names;
    wchar_t *hashes; /* of each one's name, in a type that the C library searches quickly */
};

/* Half of the symbols are the padding before a function, whose name ends in the function's own. */
static uint32_t add_name(GString *names, const char *name)
{
    size_t size = strlen(name) + 1;
    if (names->len < size || memcmp(names->str + names->len - size, name, size) != 0)
        g_string_append_len(names, name, (gssize)size);
    return names->len - size;
}

/* "ffffffff81000000 T name\t[module]" */
static void add_line(CtKernelSymbols *symbols, char *line)
{
    char *rest;
    uint64_t address = strtoull(line, &rest, 16);
    if (address == 0 || rest[0] != ' ' || !rest[1] || !strchr("tTwW", rest[1]) || rest[2] != ' ')
        return;
    char *name = rest + 3;
    name[strcspn(name, "\t\n")] = '\0';
    g_array_append_vals(symbols->symbols, &(Symbol){address, add_name(symbols->names, name), rest[1] == 'T'},
                        1);
}

static int compare_starts(const void *left, const void *right)
{
    return CT_COMPARE(((const Symbol *)left)->start, ((const Symbol *)right)->start);
}

CtKernelSymbols *ct_kernel_symbols_read(FILE *kallsyms)
{
    CtKernelSymbols *symbols = g_new(CtKernelSymbols, 1);
    *symbols = (CtKernelSymbols){g_array_new(FALSE, FALSE, sizeof(Symbol)), g_string_new(NULL)};
    g_autofree char *line = NULL;
    for (size_t room = 0;
         kallsyms && getline(&line, &room, kallsyms) > 0 && symbols->names->len < G_MAXINT32;)
        add_line(symbols, line);
    const Symbol *all = (const Symbol *)symbols->symbols->data;
    guint count = symbols->symbols->len, in_order = 1;
    while (in_order < count && all[in_order - 1].start <= all[in_order].start)
        in_order++;
    if (in_order < count)
        g_array_sort(symbols->symbols, compare_starts);
    symbols->hashes = g_new(wchar_t, count + 1);
    for (guint i = 0; i < count; i++)
        symbols->hashes[i] = (wchar_t)g_str_hash(symbols->names->str + all[i].name);
    return symbols;
}

void ct_kernel_symbols_free(CtKernelSymbols *symbols)
{
    g_array_unref(symbols->symbols);
    g_string_free(symbols->names, TRUE);
    g_free(symbols->hashes);
    g_free(symbols);
}

bool ct_kernel_symbols_are_empty(const CtKernelSymbols *symbols)
{
    return symbols->symbols->len == 0;
}

static CtSymtabEntry entry_of(const CtKernelSymbols *symbols, guint index)
{
    const Symbol *symbol = &g_array_index(symbols->symbols, Symbol, index);
    return (CtSymtabEntry){
        {symbol->start, 0}, symbols->names->str + symbol->name, symbol->is_global ? STB_GLOBAL : STB_LOCAL};
}

/* Also gives the index of the alias that names it. */
static bool find(const CtKernelSymbols *symbols, uint64_t address, CtSymtabEntry *entry, guint *index)
{
    const Symbol *all = (const Symbol *)symbols->symbols->data;
    guint count = symbols->symbols->len, end = CT_PARTITION_POINT(i, count, all[i].start <= address);
    if (end == 0)
        return false;
    *entry = entry_of(symbols, *index = end - 1);
    for (guint i = end - 1; i-- > 0 && all[i].start == entry->range.start;) {
        CtSymtabEntry alias = entry_of(symbols, i);
        if (ct_symtab_is_better(&alias, entry))
            *entry = entry_of(symbols, *index = i);
    }
    entry->range.size = MIN((end < count ? all[end].start : UINT64_MAX) - entry->range.start, FUNCTION_LIMIT);
    return ct_range_holds(&entry->range, address);
}

bool ct_kernel_symbols_find(const CtKernelSymbols *symbols, uint64_t address, CtSymtabEntry *entry)
{
    return find(symbols, address, entry, &(guint){0});
}

guint ct_kernel_symbols_count_namesakes(const CtKernelSymbols *symbols, uint64_t address)
{
    CtSymtabEntry own, other;
    guint index, count = 0;
    if (!find(symbols, address, &own, &index))
        return 0;
    const wchar_t *hashes = symbols->hashes, *end = hashes + index;
    for (const wchar_t *at = hashes; (at = wmemchr(at, *end, end - at)); at++) {
        guint named_by;
        count += find(symbols, entry_of(symbols, at - hashes).range.start, &other, &named_by) &&
                 named_by == at - hashes && g_str_equal(other.name, own.name);
    }
    return count;
}
