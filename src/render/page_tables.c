#include "render/page.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "render/json.h"

typedef enum {
    INTEGER,
    CHANGE, /* an integer, as its difference from the one before */
    REAL,
    TEXT,
    ADDRESS, /* in hex, since JavaScript's numbers have only 53 bits */
} Kind;

typedef struct {
    const char *name;
    size_t offset;
    Kind kind;
} Field;

#define FIELD(type, member, kind)                                                                            \
    {                                                                                                        \
#member, offsetof(type, member), kind                                                                \
    }

/* Each list ends with an empty field. */
static const Field function_fields[] = {
    FIELD(CtCubeFunction, name, TEXT), FIELD(CtCubeFunction, module, TEXT), {0}};
static const Field place_fields[] = {FIELD(CtCubePlace, function, INTEGER),
                                     FIELD(CtCubePlace, file, INTEGER),
                                     FIELD(CtCubePlace, line, INTEGER),
                                     FIELD(CtCubePlace, caller, INTEGER),
                                     {0}};
static const Field site_fields[] = {FIELD(CtCubeSite, address, ADDRESS),
                                    FIELD(CtCubeSite, listing, INTEGER),
                                    FIELD(CtCubeSite, place, INTEGER),
                                    FIELD(CtCubeSite, work, INTEGER),
                                    {0}};
static const Field instruction_fields[] = {
    FIELD(CtCubeInstruction, address, ADDRESS), FIELD(CtCubeInstruction, text, TEXT),
    FIELD(CtCubeInstruction, label, TEXT),      FIELD(CtCubeInstruction, place, INTEGER),
    FIELD(CtCubeInstruction, target, INTEGER),  {0}};
static const Field share_fields[] = {FIELD(CtCubeShare, site, CHANGE),   FIELD(CtCubeShare, weight, REAL),
                                     FIELD(CtCubeShare, marks, INTEGER), FIELD(CtCubeShare, leaves, INTEGER),
                                     FIELD(CtCubeShare, via, INTEGER),   {0}};
static const Field landing_fields[] = {FIELD(CtCubeLanding, column, INTEGER),
                                       {"isBlock", offsetof(CtCubeLanding, is_block), INTEGER},
                                       FIELD(CtCubeLanding, first, CHANGE),
                                       FIELD(CtCubeLanding, count, INTEGER),
                                       {"rawFirst", offsetof(CtCubeLanding, raw_first), CHANGE},
                                       {"rawCount", offsetof(CtCubeLanding, raw_count), INTEGER},
                                       {0}};
static const Field frame_fields[] = {FIELD(CtCubeFrame, parent, CHANGE),
                                     FIELD(CtCubeFrame, function, INTEGER),
                                     FIELD(CtCubeFrame, inlined, INTEGER),
                                     FIELD(CtCubeFrame, inferred, INTEGER),
                                     {0}};
static const Field trace_fields[] = {FIELD(CtCubeTrace, landing, CHANGE),
                                     FIELD(CtCubeTrace, frame, CHANGE),
                                     {"firstFact", offsetof(CtCubeTrace, first_fact), CHANGE},
                                     {0}};
static const Field stretch_fields[] = {
    FIELD(CtCubeStretch, phase, INTEGER), {"isEstimate", offsetof(CtCubeStretch, is_estimate), INTEGER}, {0}};
static const Field portion_fields[] = {FIELD(CtCubePortion, stretch, CHANGE),
                                       FIELD(CtCubePortion, slice, INTEGER),
                                       FIELD(CtCubePortion, share, REAL),
                                       {0}};
static const Field fact_fields[] = {FIELD(CtCubeFact, stretch, INTEGER),
                                    FIELD(CtCubeFact, context, INTEGER),
                                    FIELD(CtCubeFact, samples, INTEGER),
                                    FIELD(CtCubeFact, value, REAL),
                                    {0}};

static void write_value(CtDocument *document, Kind kind, const void *value, int *previous)
{
    if (kind == TEXT) {
        ct_document_text(document, NULL, *(const char *const *)value);
    } else if (kind == ADDRESS) {
        fprintf(ct_document_member(document, NULL), "\"%" PRIx64 "\"", *(const uint64_t *)value);
    } else if (kind == REAL) {
        ct_document_number(document, NULL, *(const double *)value);
    } else {
        fprintf(ct_document_member(document, NULL), "%d", *(const int *)value - *previous);
        *previous = kind == CHANGE ? *(const int *)value : 0;
    }
}

/* An array for each field. */
static void write_fields(CtDocument *document, const Field *fields, const char *records, size_t size,
                         size_t count)
{
    for (const Field *field = fields; field->name; field++) {
        ct_document_open(document, field->name, '[');
        int previous = 0;
        for (size_t i = 0; i < count; i++)
            write_value(document, field->kind, records + i * size + field->offset, &previous);
        ct_document_close(document, ']');
    }
}

static void write_array(CtDocument *document, const char *name, const Field *fields, GArray *records)
{
    ct_document_open(document, name, '{');
    write_fields(document, fields, records->data, g_array_get_element_size(records), records->len);
    ct_document_close(document, '}');
}

static uint64_t bits_of(Kind kind, const char *value, int *previous)
{
    if (kind == REAL) {
        uint64_t bits;
        memcpy(&bits, value, sizeof bits);
        return bits;
    }
    uint32_t change = *(const int *)value - *previous;
    *previous = kind == CHANGE ? *(const int *)value : 0;
    return change;
}

/* A table of numbers in binary, which a browser reads faster than JSON. A field is the lowest byte of every
 * value, then the next byte of every value, and so on, since most of those runs compress to nearly nothing.
 */
static void write_bulk(CtDocument *document, const char *name, const Field *fields, GArray *records,
                       GByteArray *bulk)
{
    size_t count = records->len, record_size = g_array_get_element_size(records);
    for (const Field *field = fields; field->name; field++) {
        size_t start = bulk->len, size = field->kind == REAL ? sizeof(double) : sizeof(int32_t);
        ct_document_open(document, NULL, '{');
        ct_document_text(document, "table", name);
        ct_document_text(document, "field", field->name);
        ct_document_number(document, "start", start);
        ct_document_number(document, "count", count);
        ct_document_flag(document, "isReal", field->kind == REAL);
        ct_document_close(document, '}');
        g_byte_array_set_size(bulk, start + count * size);
        int previous = 0;
        for (size_t i = 0; i < count; i++) {
            uint64_t bits = bits_of(field->kind, records->data + i * record_size + field->offset, &previous);
            for (size_t byte = 0; byte < size; byte++)
                bulk->data[start + byte * count + i] = bits >> CHAR_BIT * byte;
        }
    }
}

static void write_listings(CtDocument *document, const CtNumbering *listings)
{
    ct_document_open(document, "listings", '[');
    for (uint32_t i = 0; i < ct_numbering_count(listings); i++) {
        const CtCubeListing *listing = ct_numbered(listings, i);
        const GArray *instructions = listing->instructions;
        ct_document_open(document, NULL, '{');
        ct_document_number(document, "function", listing->function);
        ct_document_text(document, "note", listing->note);
        write_fields(document, instruction_fields, instructions ? instructions->data : NULL,
                     sizeof(CtCubeInstruction), instructions ? instructions->len : 0);
        ct_document_close(document, '}');
    }
    ct_document_close(document, ']');
}

/* Tabs stay as they are. */
static void write_source_line(CtDocument *document, guint number, const char *text)
{
    g_auto(GStrv) pieces = g_strsplit(text, "\t", -1);
    for (char **piece = pieces; *piece; piece++) {
        g_autofree char *original = *piece;
        *piece = ct_text_printable(original);
    }
    g_autofree char *line = g_strjoinv("\t", pieces);
    g_autofree char *name = g_strdup_printf("%u", number);
    ct_json_string(line, ct_document_member(document, name));
}

static void write_files(CtDocument *document, const CtNumbering *files)
{
    ct_document_open(document, "files", '[');
    for (uint32_t i = 0; i < ct_numbering_count(files); i++) {
        const CtCubeFile *file = ct_numbered(files, i);
        ct_document_open(document, NULL, '{');
        ct_document_text(document, "path", file->path);
        ct_document_text(document, "note", file->note);
        ct_document_open(document, "lines", '{');
        for (guint line = 0; file->lines && line < file->lines->len; line++)
            if (file->lines->pdata[line])
                write_source_line(document, line + 1, file->lines->pdata[line]);
        ct_document_close(document, '}');
        ct_document_close(document, '}');
    }
    ct_document_close(document, ']');
}

static void write_works(CtDocument *document, const CtNumbering *works)
{
    ct_document_open(document, "works", '[');
    for (uint32_t i = 0; i < ct_numbering_count(works); i++) {
        const CtCubeWork *work = ct_numbered(works, i);
        ct_document_open(document, NULL, '{');
        ct_document_text(document, "class", work->class);
        ct_document_text(document, "extension", work->extension);
        ct_document_text(document, "mnemonic", work->mnemonic);
        ct_document_open(document, "amounts", '[');
        for (int amount = 0; amount < CT_EXACT_COLUMN_COUNT; amount++)
            ct_document_number(document, NULL, work->amounts[amount]);
        ct_document_close(document, ']');
        ct_document_close(document, '}');
    }
    ct_document_close(document, ']');
}

void ct_page_write_tables(CtDocument *document, const CtCube *cube, GByteArray *bulk)
{
    write_files(document, cube->files);
    write_works(document, cube->works);
    write_listings(document, cube->listings);
    write_array(document, "functions", function_fields, ct_numbering_records(cube->functions));
    write_array(document, "places", place_fields, ct_numbering_records(cube->places));
    write_array(document, "sites", site_fields, ct_numbering_records(cube->sites));
    write_array(document, "shares", share_fields, cube->shares);
    write_array(document, "landings", landing_fields, cube->landings);
    write_array(document, "stretches", stretch_fields, ct_numbering_records(cube->stretches));
    write_array(document, "portions", portion_fields, cube->portions);
    ct_document_open(document, "bulk", '[');
    write_bulk(document, "frames", frame_fields, ct_numbering_records(cube->frames), bulk);
    write_bulk(document, "traces", trace_fields, cube->traces, bulk);
    write_bulk(document, "facts", fact_fields, cube->facts, bulk);
    ct_document_close(document, ']');
}
