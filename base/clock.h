// Time, in microseconds.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef int64_t Micros;

#define MILLISECOND ((Micros)1000)
#define SECOND ((Micros)1000000)

// Since the Unix epoch.
Micros clock_now(void);
// For durations: never set back.
Micros clock_steady(void);

typedef struct {
    char text[40];
} TimeText;

// RFC 3339 in UTC, with whole seconds as Kubernetes writes it, or with microseconds.
TimeText clock_text(Micros time);
TimeText clock_precise_text(Micros time);
// Reads RFC 3339 at the start of `text`; returns where it ends, or NULL.
const char *clock_parse(const char *text, Micros *time);
// A duration at a glance, such as 45s, 3m20s or 2d4h.
TimeText clock_duration_text(Micros duration);
