#include "base/number.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// Neither uses printf, which takes its slow path for good once OpenBLAS's Fortran library has added a conversion to it.
NumberText number_integer_text(int64_t value) {
    char digits[sizeof(NumberText)] = "", *first = digits + sizeof digits - 1;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do
        *--first = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0)
        *--first = '-';
    NumberText number;
    memcpy(number.text, first, digits + sizeof digits - first);
    return number;
}

static NumberText with_digits(double value, int digits) {
    NumberText number;
    const char format[] = {'%', '.', (char)('0' + digits / 10), (char)('0' + digits % 10), 'g', '\0'};
    strfromd(number.text, sizeof number.text, format, value);
    return number;
}

NumberText number_exact_text(double value) {
    return isfinite(value) ? with_digits(value, DBL_DECIMAL_DIG) : number_text(value);
}

NumberText number_text(double value) {
    NumberText number;
    if (!isfinite(value)) {
        strcpy(number.text, isnan(value) ? "NaN" : value > 0 ? "Inf" : "-Inf");
        return number;
    }
    if (value == trunc(value) && fabs(value) < 1e16)
        return number_integer_text((int64_t)value);
    // %g drops trailing zeros, so DBL_DIG digits cover every shorter form of a normal number.
    for (int digits = isnormal(value) ? DBL_DIG : 1; digits <= DBL_DECIMAL_DIG; digits++) {
        number = with_digits(value, digits);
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
