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
    FIELD(CtPageFunction, name, TEXT), FIELD(CtPageFunction, module, TEXT), {0}};
static const Field place_fields[] = {FIELD(CtPagePlace, function, INTEGER),
                                     FIELD(CtPagePlace, file, INTEGER),
                                     FIELD(CtPagePlace, line, INTEGER),
                                     FIELD(CtPagePlace, caller, INTEGER),
                                     {0}};
static const Field position_fields[] = {FIELD(CtPagePosition, address, ADDRESS),
                                        FIELD(CtPagePosition, listing, INTEGER),
                                        FIELD(CtPagePosition, place, INTEGER),
                                        FIELD(CtPagePosition, work, INTEGER),
                                        {0}};
static const Field instruction_fields[] = {
    FIELD(CtPageInstruction, address, ADDRESS), FIELD(CtPageInstruction, text, TEXT),
    FIELD(CtPageInstruction, label, TEXT),      FIELD(CtPageInstruction, place, INTEGER),
    FIELD(CtPageInstruction, target, INTEGER),  {0}};
static const Field share_fields[] = {
    FIELD(CtPageShare, position, CHANGE), FIELD(CtPageShare, weight, REAL),
    FIELD(CtPageShare, marks, INTEGER),   FIELD(CtPageShare, leaves, INTEGER),
    FIELD(CtPageShare, via, INTEGER),     {0}};
static const Field landing_fields[] = {FIELD(CtPageLanding, column, INTEGER),
                                       {"isBlock", offsetof(CtPageLanding, is_block), INTEGER},
                                       {"isOfRegion", offsetof(CtPageLanding, is_of_region), INTEGER},
                                       FIELD(CtPageLanding, first, CHANGE),
                                       FIELD(CtPageLanding, count, INTEGER),
                                       {"rawFirst", offsetof(CtPageLanding, raw_first), CHANGE},
                                       {"rawCount", offsetof(CtPageLanding, raw_count), INTEGER},
                                       FIELD(CtPageLanding, replicate, INTEGER),
                                       FIELD(CtPageLanding, doubt, REAL),
                                       {0}};
static const Field frame_fields[] = {FIELD(CtPageFrame, parent, CHANGE),
                                     FIELD(CtPageFrame, function, INTEGER),
                                     FIELD(CtPageFrame, inlined, INTEGER),
                                     FIELD(CtPageFrame, inferred, INTEGER),
                                     {0}};
static const Field trace_fields[] = {FIELD(CtPageTrace, landing, CHANGE),
                                     FIELD(CtPageTrace, frame, CHANGE),
                                     {"firstFact", offsetof(CtPageTrace, first_fact), CHANGE},
                                     {0}};
static const Field stretch_fields[] = {
    FIELD(CtPageStretch, phase, INTEGER), {"isEstimate", offsetof(CtPageStretch, is_estimate), INTEGER}, {0}};
static const Field portion_fields[] = {FIELD(CtPagePortion, stretch, CHANGE),
                                       FIELD(CtPagePortion, slice, INTEGER),
                                       FIELD(CtPagePortion, share, REAL),
                                       {0}};
static const Field fact_fields[] = {FIELD(CtPageFact, stretch, INTEGER),
                                    FIELD(CtPageFact, context, INTEGER),
                                    FIELD(CtPageFact, samples, INTEGER),
                                    FIELD(CtPageFact, value, REAL),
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
        const CtPageListing *listing = ct_numbered(listings, i);
        const GArray *instructions = listing->instructions;
        ct_document_open(document, NULL, '{');
        ct_document_number(document, "function", listing->function);
        ct_document_text(document, "note", listing->note);
        ct_document_flag(document, "isBrief", listing->is_brief);
        write_fields(document, instruction_fields, instructions ? instructions->data : NULL,
                     sizeof(CtPageInstruction), instructions ? instructions->len : 0);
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
        const CtPageFile *file = ct_numbered(files, i);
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
        const CtPageWork *work = ct_numbered(works, i);
        ct_document_open(document, NULL, '{');
        ct_document_flag(document, "isDecoded", work->is_decoded);
        ct_document_open(document, "labels", '{');
        for (CtKey key = 0; key < CT_KEY_COUNT; key++)
            if (work->labels[key])
                ct_document_text(document, ct_key_name(key), work->labels[key]);
        ct_document_close(document, '}');
        ct_document_open(document, "amounts", '[');
        for (int amount = 0; amount < CT_EXACT_COLUMN_COUNT; amount++)
            ct_document_number(document, NULL, work->amounts[amount]);
        ct_document_close(document, ']');
        ct_document_close(document, '}');
    }
    ct_document_close(document, ']');
}

static void write_keys(CtDocument *document, const char *name, CtKeySubject subject)
{
    ct_document_open(document, name, '[');
    for (CtKey key = 0; key < CT_KEY_COUNT; key++) {
        if (ct_keys[key].subject != subject || ct_keys[key].is_id)
            continue;
        ct_document_open(document, NULL, '{');
        ct_document_text(document, "name", ct_key_name(key));
        ct_document_flag(document, "isKind", ct_needs(ct_key_need(key), CT_NEED_WORK));
        ct_document_close(document, '}');
    }
    ct_document_close(document, ']');
}

void ct_page_write_tables(CtDocument *document, const CtPageData *page_data, GByteArray *bulk)
{
    write_keys(document, "instructionKeys", CT_KEY_OF_INSTRUCTION);
    write_keys(document, "contextKeys", CT_KEY_OF_CONTEXT);
    write_files(document, page_data->files);
    write_works(document, page_data->works);
    write_listings(document, page_data->listings);
    write_array(document, "functions", function_fields, ct_numbering_records(page_data->functions));
    write_array(document, "places", place_fields, ct_numbering_records(page_data->places));
    write_array(document, "positions", position_fields, ct_numbering_records(page_data->positions));
    write_array(document, "shares", share_fields, page_data->shares);
    write_array(document, "landings", landing_fields, page_data->landings);
    write_array(document, "stretches", stretch_fields, ct_numbering_records(page_data->stretches));
    write_array(document, "portions", portion_fields, page_data->portions);
    ct_document_open(document, "bulk", '[');
    write_bulk(document, "frames", frame_fields, ct_numbering_records(page_data->frames), bulk);
    write_bulk(document, "traces", trace_fields, page_data->traces, bulk);
    write_bulk(document, "facts", fact_fields, page_data->facts, bulk);
    ct_document_close(document, ']');
}
