#include "base/clock.h"

#include <ctype.h>
#include <stdio.h>
#include <time.h>

static Micros read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

Micros clock_now(void) {
    return read_clock(CLOCK_REALTIME);
}

Micros clock_steady(void) {
    return read_clock(CLOCK_MONOTONIC);
}

static TimeText format_time(Micros time, bool precise) {
    TimeText result;
    Micros fraction = (time % SECOND + SECOND) % SECOND;
    time_t seconds = (time - fraction) / SECOND;
    struct tm parts;
    size_t length = strftime(result.text, sizeof result.text, "%4Y-%m-%dT%H:%M:%SZ", gmtime_r(&seconds, &parts));
    if (precise && length)
        snprintf(result.text + length - 1, sizeof result.text - length, ".%06dZ", (int)fraction);
    return result;
}

TimeText clock_text(Micros time) {
    return format_time(time, false);
}

TimeText clock_precise_text(Micros time) {
    return format_time(time, true);
}

const char *clock_parse(const char *text, Micros *time) {
    struct tm parts = {0}, zone = {0};
    if (!isdigit((unsigned char)*text) || !(text = strptime(text, "%Y-%m-%dT%H:%M:%S", &parts)))
        return NULL;
    Micros fraction = 0, unit = SECOND;
    if (*text == '.')
        while (isdigit((unsigned char)*++text))
            fraction += (*text - '0') * (unit /= 10);
    if (isspace((unsigned char)*text) || !(text = strptime(text, "%z", &zone)))
        return NULL;
    *time = (timegm(&parts) - zone.tm_gmtoff) * SECOND + fraction;
    return text;
}

TimeText clock_duration_text(Micros duration) {
    TimeText result;
    long long seconds = duration > 0 ? duration / SECOND : 0, minutes = seconds / 60, hours = minutes / 60;
    if (hours >= 48)
        snprintf(result.text, sizeof result.text, "%lldd%lldh", hours / 24, hours % 24);
    else if (minutes >= 60)
        snprintf(result.text, sizeof result.text, "%lldh%lldm", hours, minutes % 60);
    else if (seconds >= 60)
        snprintf(result.text, sizeof result.text, "%lldm%llds", minutes, seconds % 60);
    else
        snprintf(result.text, sizeof result.text, "%llds", seconds);
    return result;
}
