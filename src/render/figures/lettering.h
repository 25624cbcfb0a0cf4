/* Text in a figure. Widths are in points, and are estimates, since the viewer chooses the font. */
#pragma once

#include <glib.h>

enum {
    CT_SVG_FONT_SIZE = 7,
};

double ct_svg_text_width(const char *text);

/* Printable, and with its middle left out if it is wider than `room`; "" if too little would remain. The
 * caller frees it. */
char *ct_svg_text_fitted(const char *text, double room);

/* Broken at spaces into lines that fit. The caller frees them. */
char **ct_svg_text_wrapped(const char *text, double room);

/* As the content of an XML element. */
void ct_svg_append_escaped(GString *xml, const char *text);
