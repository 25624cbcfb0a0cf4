#include "render/document.h"

#include "base/text.h"
#include "render/json.h"

FILE *ct_document_member(CtDocument *document, const char *name)
{
    if (document->needs_comma)
        fputc(',', document->out);
    document->needs_comma = true;
    if (name) {
        ct_json_string(name, document->out);
        fputc(':', document->out);
    }
    return document->out;
}

void ct_document_open(CtDocument *document, const char *name, char bracket)
{
    fputc(bracket, ct_document_member(document, name));
    document->needs_comma = false;
}

void ct_document_close(CtDocument *document, char bracket)
{
    fputc(bracket, document->out);
    document->needs_comma = true;
}

void ct_document_text(CtDocument *document, const char *name, const char *text)
{
    g_autofree char *printable = ct_text_printable(text ? text : "");
    ct_json_string(printable, ct_document_member(document, name));
}

void ct_document_number(CtDocument *document, const char *name, double value)
{
    ct_json_number(value, ct_document_member(document, name));
}

void ct_document_flag(CtDocument *document, const char *name, bool value)
{
    fputs(value ? "true" : "false", ct_document_member(document, name));
}
