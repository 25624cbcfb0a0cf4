/* Names the memory that a simulated miss fell in. */
#pragma once

#include "exact/translated_code.h"

typedef struct CtDataNames CtDataNames;

/* `writer` must outlive them. */
CtDataNames *ct_data_names_new(CtWriter *writer);
void ct_data_names_free(CtDataNames *names);

/* The id of a name. `block` made the reference. */
CtId ct_data_name(CtDataNames *names, CtTranslatedCode *code, uint32_t block, CtDataOrigin origin);
