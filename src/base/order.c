#include "base/order.h"

#include <string.h>

int ct_compare_strings(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

int ct_compare_numbered(const void *left, const void *right)
{
    return strverscmp(*(const char *const *)left, *(const char *const *)right);
}
