#include "server/collectors/measurement.h"

#include <string.h>

void measurements_join(Measurement *report, size_t count, size_t step_metric) {
    for (size_t i = 1; step_metric && i < count; i++) {
        if (report[i].metric != step_metric)
            continue;
        Measurement step = report[i];
        memmove(report + 1, report, i * sizeof *report);
        report[0] = step;
    }
    for (size_t i = 1; i < count; i++)
        report[i].same_report = true;
}
