#include "server/cli/summary.h"

#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "server/cli/print.h"

enum { SHORT_NUMBER = 10 }; // characters

char *summary_value(const char *value) {
    double number;
    if (value && strlen(value) > SHORT_NUMBER && strchr(value, '.') && number_parse(value, &number))
        return text_format("%.6g", number);
    return text_copy(value ? value : "-");
}

char *summary_assignments(const json_t *assignments, bool exact) {
    Buffer text = {0};
    size_t i;
    json_t *assignment;
    json_array_foreach (assignments, i, assignment) {
        AUTO_FREE char *value = (exact ? text_copy : summary_value)(doc_text(assignment, "value"));
        buffer_format(&text, "%s%s=%s", i ? " " : "", doc_text(assignment, "name"), value);
    }
    return buffer_detach(&text);
}

static char *cost_text(double cost) {
    return cost < 100 ? text_format("%.3g", cost) : text_format("%.0f", cost);
}

char *summary_cost(const json_t *object) {
    return cost_text(json_number_value(doc_get(object, "status.cost")));
}

char *summary_spent(const json_t *experiment, double at_least) {
    if (!doc_get(experiment, "spec.cost"))
        return NULL;
    AUTO_FREE char *spent = cost_text(fmax(json_number_value(doc_get(experiment, "status.cost")), at_least));
    const json_t *max = doc_get(experiment, "spec.cost.max");
    return text_format("%s%s%s %s", spent, max ? " of " : "", max ? number_text(json_number_value(max)).text : "",
                       doc_text(experiment, "spec.cost.metricName") ?: "seconds × GPUs");
}

TimeText summary_duration(const json_t *object) {
    Micros start, end = clock_now();
    if (!clock_parse(doc_text(object, "status.startTime") ?: "", &start))
        return (TimeText){"-"};
    if (doc_text(object, "status.completionTime"))
        clock_parse(doc_text(object, "status.completionTime"), &end);
    return clock_duration_text(end > start ? end - start : 0);
}

void summary_print_estimate(const json_t *experiment) {
    const json_t *estimate = doc_get(experiment, "status.estimate");
    long long runs = doc_integer(estimate, "trials", 0);
    if (estimate)
        print_line("Estimate: %s = %.6g ± %.2g (standard error); its point has run %lld time%s",
                   doc_text(experiment, "spec.objective.objectiveMetricName"),
                   json_number_value(doc_get(estimate, "mean")), json_number_value(doc_get(estimate, "standardError")),
                   runs, runs == 1 ? "" : "s");
}

void summary_print_best(const json_t *experiment) {
    if (!experiment_best_trial(experiment))
        return;
    const json_t *best = doc_get(experiment, "status.currentOptimalTrial");
    const json_t *objective = doc_get(experiment, "spec.objective");
    AUTO_FREE char *spent = summary_spent(experiment, 0);
    if (spent)
        print_line("Spent: %s", spent);
    print_line("Best trial: %s", experiment_best_trial(experiment));
    json_auto_t *metrics = objective_metrics(objective);
    const char *name;
    json_t *entry;
    json_object_foreach (metrics, name, entry) {
        AUTO_FREE char *value = metric_value(experiment, name);
        print_line("  %s = %s", name, value ?: "-");
    }
    summary_print_estimate(experiment);
    print_line("Parameters:");
    size_t i;
    json_array_foreach (doc_get(best, "parameterAssignments"), i, entry)
        print_line("  %s = %s", doc_text(entry, "name"), doc_text(entry, "value"));
    const json_t *front = doc_get(experiment, "status.paretoTrialList");
    if (json_array_size(front))
        print_line("Pareto front:");
    json_array_foreach (front, i, entry)
        print_line("  %s", json_string_value(entry));
}

void summary_print_warnings(const json_t *experiment, size_t from) {
    const json_t *warnings = doc_get(experiment, "status.warnings");
    for (size_t i = from; i < json_array_size(warnings); i++)
        print_note("trimpot: warning: %s", json_string_value(json_array_get(warnings, i)));
}

ExitStatus summary_judge(const json_t *object) {
    Address address = object_address(object);
    const char *state = object_state(object), *message = doc_text(object_condition(object), "message") ?: "";
    bool is_experiment = address.kind == &kind_experiment;
    bool succeeded = text_equal(state, "Succeeded") || text_equal(state, "EarlyStopped");
    if (succeeded && (!is_experiment || experiment_best_trial(object)))
        return EXIT_OK;
    if (succeeded)
        print_note("trimpot: the experiment \"%s\" has no best trial: none reported a finite %s%s", address.name,
                   doc_text(object, "spec.objective.objectiveMetricName"),
                   doc_get(object, "spec.objective.constraints") ? " within the constraints" : "");
    else
        print_note("trimpot: the %s \"%s\" ended as %s: %s", address.kind->word, address.name, state, message);
    if (is_experiment)
        print_note("`trimpot get %s%s%s` lists its trials, and `trimpot logs TRIAL` shows what one printed.",
                   address.name, text_equal(address.namespace, "default") ? "" : " -n ",
                   text_equal(address.namespace, "default") ? "" : address.namespace);
    return EXIT_FAILED;
}
