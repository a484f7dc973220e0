#include "server/cli/sweep/sweep.h"

#include <ctype.h>
#include <math.h>

#include "base/number.h"
#include "base/text.h"
#include "server/cli/sweep/conversion.h"

enum { LONGEST_NAME = 40 };

static const Field metric_fields[] = {
    {"name", FIELD_TEXT, .required = true},
    {"goal", FIELD_TEXT, .choices = CHOICES("minimize", "maximize"), .otherwise = "\"minimize\""},
    {"target", FIELD_NUMBER},
    {"impute", FIELD_ANY},
    {"impute_while_running", FIELD_ANY},
    {0},
};

static const Field stopping_fields[] = {
    {"type", FIELD_TEXT, .required = true},
    {"min_iter", FIELD_INTEGER, .min = 1, .max = INT32_MAX},
    {"max_iter", FIELD_INTEGER, .min = 1, .max = INT32_MAX},
    {"s", FIELD_INTEGER, .min = 1, .max = INT32_MAX},
    {"eta", FIELD_NUMBER, .otherwise = "3"},
    {"strict", FIELD_ANY},
    {0},
};

static const Field sweep_fields[] = {
    {"name", FIELD_TEXT},
    {"description", FIELD_TEXT},
    {"method", FIELD_TEXT, .choices = CHOICES("bayes", "random", "grid", "custom"), .required = true},
    {"metric", FIELD_OBJECT, .members = metric_fields},
    {"parameters", FIELD_OBJECT, .required = true},
    {"early_terminate", FIELD_OBJECT, .members = stopping_fields},
    {"run_cap", FIELD_INTEGER, .min = 1, .max = INT32_MAX},
    {"program", FIELD_TEXT},
    {"command", FIELD_LIST, .item = ITEM(FIELD_TEXT)},
    {"apiVersion", FIELD_ANY, .ignored = true},
    {"kind", FIELD_TEXT, .choices = CHOICES("sweep"), .ignored = true},
    {"project", FIELD_ANY},
    {"entity", FIELD_ANY},
    {"controller", FIELD_ANY},
    {"scheduler", FIELD_ANY},
    {"job", FIELD_ANY},
    {"image_uri", FIELD_ANY},
    {0},
};

static const struct {
    const char *field, *instead;
} left_out[] = {
    {"project", "experiments are grouped by metadata.namespace and labels"},
    {"entity", "experiments are grouped by metadata.namespace and labels"},
    {"controller", "the service runs the search"},
    {"scheduler", "the service runs the search"},
    {"job", "spec.trialTemplate says what a trial runs"},
    {"image_uri", "give spec.trialTemplate an image"},
    {"metric.impute", "a failed trial marks its region as bad"},
    {"metric.impute_while_running", "running trials are always taken into account"},
    {"early_terminate.strict", "asha has one rule"},
};

json_t *conversion_read(Conversion *conversion, const Field *members, const json_t *written, const char *field) {
    AUTO_FAULTS Faults found = {0};
    json_t *read = schema_read(members, written, &(SchemaReader){conversion->source, FIELDS_WARN, &found});
    faults_merge(conversion->faults, field, &found);
    return read;
}

static json_t *experiment_name(const char *wanted) {
    char name[LONGEST_NAME];
    size_t length = 0;
    for (const unsigned char *at = (const unsigned char *)wanted; *at && length < sizeof name; at++)
        if (isalpha(*at) || (length && isdigit(*at)))
            name[length++] = (char)tolower(*at);
        else if (length && name[length - 1] != '-')
            name[length++] = '-';
    length -= length && name[length - 1] == '-';
    return length ? json_stringn(name, length) : json_string("sweep");
}

static json_t *convert_metric(const json_t *metric, Faults *faults) {
    if (!metric)
        faults_warning(faults, "metric",
                       "is missing, and an experiment needs an objective; check that \"loss\" is yours");
    return json_pack("{s:s, s:s, s:O*}", "type", doc_text(metric, "goal") ?: "minimize", "objectiveMetricName",
                     doc_text(metric, "name") ?: "loss", "goal", doc_get(metric, "target"));
}

static const char *convert_method(const char *method, Faults *faults) {
    if (text_equal(method, "custom"))
        faults_warning(faults, "method", "a custom search has no equivalent; the experiment uses auto");
    return text_equal(method, "grid") || text_equal(method, "random") ? method : "auto";
}

// W&B counts bands down from max_iter, if it is given, and else up from min_iter.
static double first_rung(const json_t *stopping, double eta, Faults *faults) {
    double rung = (double)doc_integer(stopping, "max_iter", 0);
    if (rung && doc_get(stopping, "s")) {
        faults_warning(faults, "early_terminate.max_iter",
                       "only sets the first rung: asha also judges trials that get to max_iter and beyond");
        return fmax(
            1, floor(rung / pow(eta, fmin((double)doc_integer(stopping, "s", 1), floor(log(rung) / log(eta) + 1e-9)))));
    }
    if (!doc_get(stopping, "min_iter"))
        faults_error(faults, "early_terminate", "needs min_iter, or else max_iter and s");
    else if (rung)
        faults_warning(faults, "early_terminate.max_iter", "has no equivalent: asha judges trials of any length");
    return (double)doc_integer(stopping, "min_iter", 1);
}

static json_t *convert_stopping(const json_t *stopping, Faults *faults) {
    if (!stopping)
        return NULL;
    if (!text_equal(doc_text(stopping, "type"), "hyperband")) {
        faults_warning(faults, "early_terminate.type", "only hyperband has an equivalent, so no trial is stopped");
        return NULL;
    }
    double eta = json_number_value(doc_get(stopping, "eta")), factor = fmax(2, round(eta));
    if (eta <= 1) {
        faults_error(faults, "early_terminate.eta", "must be more than 1");
        return NULL;
    }
    if (factor != eta)
        faults_warning(faults, "early_terminate.eta", "becomes %g, since asha takes a whole number from 2", factor);
    return json_pack("{s:s, s:[{s:s, s:s}, {s:s, s:s}]}", "algorithmName", "asha", "algorithmSettings", "name",
                     "min_resource", "value", number_text(first_rung(stopping, eta, faults)).text, "name",
                     "reduction_factor", "value", number_text(factor).text);
}

static json_t *convert_spec(Conversion *conversion, const json_t *written, const json_t *sweep) {
    Faults *faults = conversion->faults;
    const json_t *command = doc_get(sweep, "command");
    const char *program = doc_text(sweep, "program");
    conversion->notation = command_notation(command);
    json_auto_t *templates = parameters_convert(conversion, doc_get(written, "parameters"));
    // An agent runs one trial at a time, and the program may count on having the GPU to itself.
    json_t *spec =
        json_pack("{s:o, s:{s:s}, s:o*, s:O*, s:i, s:O}", "objective", convert_metric(doc_get(sweep, "metric"), faults),
                  "algorithm", "algorithmName", convert_method(doc_text(sweep, "method"), faults), "earlyStopping",
                  convert_stopping(doc_get(sweep, "early_terminate"), faults), "maxTrialCount",
                  doc_get(sweep, "run_cap"), "parallelTrialCount", 1, "parameters", conversion->parameters);
    if (program || json_array_size(command)) {
        json_t *words = command_convert(conversion, command, program, templates);
        json_object_set_new(spec, "trialTemplate", json_pack("{s:o}", "command", words));
    } else {
        faults_warning(faults, "program",
                       "is missing, so the experiment waits for workers, such as Python's Experiment.optimize");
        json_object_set_new(spec, "runner", json_string("external"));
        json_object_del(spec, "parallelTrialCount");
    }
    return spec;
}

json_t *sweep_convert(const json_t *sweep, const char *name, const SourceMap *source, Faults *faults) {
    if (!json_is_object(sweep) || text_equal(doc_text(sweep, "kind"), "Experiment")) {
        faults_error(faults, "", "a sweep is a mapping with method and parameters, and this is %s",
                     json_is_object(sweep) ? "already an Experiment" : doc_type_name(sweep));
        return NULL;
    }
    json_auto_t *parameters = json_array(), *switches = json_array();
    Conversion conversion = {source, faults, .parameters = parameters, .switches = switches};
    json_auto_t *read = conversion_read(&conversion, sweep_fields, sweep, "");
    if (faults->errors)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(left_out); i++)
        if (doc_get(read, left_out[i].field))
            faults_warning(faults, left_out[i].field, "has no equivalent and is left out: %s", left_out[i].instead);
    json_auto_t *experiment = json_pack(
        "{s:s, s:s, s:{s:o}, s:o}", "apiVersion", "kubeflow.org/v1beta1", "kind", "Experiment", "metadata", "name",
        experiment_name(doc_text(read, "name") ?: name), "spec", convert_spec(&conversion, sweep, read));
    if (doc_get(read, "description"))
        json_object_set(doc_ensure_object(experiment, "metadata.annotations"), "description",
                        doc_get(read, "description"));
    return faults->errors ? NULL : json_incref(experiment);
}
