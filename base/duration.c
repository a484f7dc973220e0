#include "base/duration.h"

#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"

bool duration_parse(const char *text, Micros *duration) {
    static const char *const units[] = {"", "ms", "s", "m", "h", "d", NULL};
    static const double seconds_in[] = {1, 0.001, 1, 60, 3600, 86400}, most_seconds = 1e10;
    double seconds = 0;
    for (const char *at = text; *at;) {
        size_t digits = strspn(at, "0123456789."), letters = strcspn(at + digits, "0123456789.");
        AUTO_FREE char *number = text_slice(at, digits);
        AUTO_FREE char *unit = text_slice(at + digits, letters);
        double amount;
        if (!number_parse(number, &amount) || text_index(unit, units) < 0)
            return false;
        seconds += amount * seconds_in[text_index(unit, units)];
        at += digits + letters;
    }
    *duration = (Micros)((seconds < most_seconds ? seconds : most_seconds) * SECOND);
    return *text;
}
