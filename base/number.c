#include "base/number.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

NumberText number_text(double value) {
    NumberText number;
    if (!isfinite(value)) {
        strcpy(number.text, isnan(value) ? "NaN" : value > 0 ? "Inf" : "-Inf");
        return number;
    }
    if (value == trunc(value) && fabs(value) < 1e16) {
        snprintf(number.text, sizeof number.text, "%lld", (long long)value);
        return number;
    }
    // %g drops trailing zeros, so DBL_DIG digits cover every shorter form of a normal number.
    for (int digits = isnormal(value) ? DBL_DIG : 1; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(number.text, sizeof number.text, "%.*g", digits, value);
        if (digits == DBL_DECIMAL_DIG || strtod(number.text, NULL) == value)
            break;
    }
    return number;
}

NumberText number_float_text(double value) {
    NumberText number = number_text(value);
    size_t length = strspn(number.text, "-0123456789");
    if (!number.text[length])
        memcpy(number.text + length, ".0", sizeof ".0");
    return number;
}

bool number_parse(const char *text, double *value) {
    if (isspace((unsigned char)*text) || strpbrk(text, "xX("))
        return false;
    char *end;
    *value = strtod(text, &end);
    return end != text && !*end;
}

bool number_parse_integer(const char *text, int64_t *value) {
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return !isspace((unsigned char)*text) && end != text && !*end && errno == 0;
}
