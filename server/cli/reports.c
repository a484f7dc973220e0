#include "server/cli/reports.h"

json_t *reports_of_batch(const MetricBatch *batch, const char *const *names) {
    json_t *reports = json_array(), *report = NULL;
    array_each (measurement, &batch->measurements) {
        if (!measurement->same_report) {
            bool has_step = measurement->has_step && measurement->step >= 0;
            report = json_pack("{s{} so*}", "metrics", "step", has_step ? json_integer(measurement->step) : NULL);
            json_array_append_new(reports, report);
        }
        json_object_set_new(doc_get(report, "metrics"), names[measurement->metric],
                            measurement->text ? json_string(measurement->text) : doc_number(measurement->value));
        if (*measurement->unit.text || measurement->overdraws)
            json_object_set_new(
                doc_ensure_object(report, "printed"), names[measurement->metric],
                json_pack("{ss sb}", "unit", measurement->unit.text, "overdraws", measurement->overdraws));
    }
    return reports;
}
