#include "tests/unit/algorithms/study.h"

#include "algorithms/where/where.h"
#include "base/text.h"

static const Setting required_settings[] = {
    {"resource_name", "budget"},
    {"r_l", "27"},
    {"n_population", "5"},
    {"truncation_threshold", "0.3"},
    {"suggestion_trial_dir", "/checkpoints"},
};

Study *study_new(const char *algorithm, uint64_t seed) {
    Study *study = NEW(Study);
    study->problem =
        (SearchProblem){algorithm, .space = &study->space, .objective_count = 1, .seed = seed, .max_cost = INFINITY};
    return study;
}

void study_free(Study *study) {
    search_free(study->search);
    space_free(&study->space);
    array_each (proposal, &study->trials)
        proposal_free(proposal);
    array_free(&study->trials);
    array_free(&study->priors);
    array_free(&study->settings);
    array_free(&study->events);
    free(study);
}

void study_set(Study *study, const char *name, const char *value) {
    array_push(&study->settings, {name, value});
    study->problem.settings = (Settings){study->settings.items, study->settings.count};
}

Parameter *study_range(Study *study, ParameterType type, double min, double max, double step) {
    array_push(&study->parameters,
               {text_format("x%zu", study->parameters.count), type, .min = min, .max = max, .step = step});
    study->space.parameters = study->parameters.items;
    study->space.count = study->parameters.count;
    return &study->parameters.items[study->parameters.count - 1];
}

void study_doubles(Study *study, size_t count) {
    for (size_t i = 0; i < count; i++)
        study_range(study, PARAMETER_DOUBLE, 0, 1, 0);
}

Parameter *study_list(Study *study, size_t count, const double *values) {
    Parameter *parameter = study_range(study, values ? PARAMETER_DISCRETE : PARAMETER_CATEGORICAL, 0, 0, 0);
    parameter->choice_count = count;
    parameter->choices = NEW_ARRAY(char *, count);
    for (size_t i = 0; i < count; i++)
        parameter->choices[i] = text_format("%g", values ? values[i] : (double)i);
    parameter->choice_values = values ? memory_copy(values, count * sizeof(double)) : NULL;
    return parameter;
}

void study_condition(Parameter *parameter, size_t parent, double value) {
    if (!parameter->when_count || parameter->when[parameter->when_count - 1].parent != parent) {
        parameter->when = memory_resize(parameter->when, parameter->when_count + 1, sizeof(ParentCondition));
        parameter->when[parameter->when_count++] = (ParentCondition){parent};
    }
    ParentCondition *condition = &parameter->when[parameter->when_count - 1];
    condition->values = memory_resize(condition->values, condition->value_count + 1, sizeof(double));
    condition->values[condition->value_count++] = value;
}

bool study_start(Study *study, Faults *faults) {
    const Settings required = {required_settings, COUNT_OF(required_settings)};
    for (const SettingRule *rule = sampler_find(study->problem.algorithm)->settings; rule && rule->name; rule++) {
        if (!rule->required || settings_text(&study->problem.settings, rule->name))
            continue;
        study_set(study, rule->name, settings_text(&required, rule->name));
        if (text_equal(rule->name, "resource_name"))
            text_assign(&study_range(study, PARAMETER_INT, 1, 27, 1)->name, "budget");
    }
    AUTO_FAULTS Faults own = {0};
    if (study->where)
        where_add(&study->space, study->where, "where", &own);
    search_check(&study->problem, faults ? faults : &own);
    if (own.errors)
        fail_msg("%s: %s", study->problem.algorithm, own.list.items[0].message);
    if (faults && faults->errors)
        return false;
    study->search = search_new(&study->problem);
    return true;
}

static void apply(Study *study, const StudyEvent *event) {
    const Proposal *trial = &study->trials.items[event->trial];
    const double *violations = event->results + study->problem.objective_count;
    if (event->finishes)
        search_finish(study->search, event->trial, event->outcome, event->results, violations, event->cost);
    else if (event->reports)
        search_report(study->search, event->trial, &(Progress){event->step, event->results, violations, event->cost});
    else if (study->priors.items[event->trial])
        assert_int_equal(search_add_prior(study->search, trial->point), event->trial);
    else
        assert_int_equal(search_add(study->search, trial->point, trial->note, trial->note_count), event->trial);
}

void study_restart(Study *study) {
    search_free(study->search);
    study->search = search_new(&study->problem);
    array_each (event, &study->events)
        apply(study, event);
}

static TrialNumber record(Study *study, StudyEvent event) {
    array_push(&study->events, event);
    apply(study, &event);
    return event.trial;
}

static TrialNumber add(Study *study, Proposal proposal, bool prior) {
    array_push(&study->trials, proposal);
    array_push(&study->priors, prior);
    return record(study, (StudyEvent){(TrialNumber)study->trials.count - 1});
}

TrialNumber study_ask(Study *study, ProposalStatus *status) {
    Proposal proposal;
    ProposalStatus found = search_propose(study->search, &proposal);
    if (status)
        *status = found;
    if (found != PROPOSAL_READY)
        return NO_TRIAL;
    for (size_t i = 0; i < study->space.count; i++) {
        const Parameter *parameter = &study->space.parameters[i];
        double value = proposal.point[i];
        if (space_is_active(&study->space, proposal.point, i) ? value != parameter_snap(parameter, value)
                                                              : !isnan(value))
            fail_msg("%s gave %s the value %.17g", study->problem.algorithm, parameter->name, value);
    }
    assert_null(where_broken(study->space.where, proposal.point));
    study->fallbacks += proposal.fallback != NULL;
    return add(study, proposal, false);
}

TrialNumber study_add(Study *study, const double *point) {
    return add(study, (Proposal){memory_copy(point, study->space.count * sizeof(double))}, false);
}

static void record_results(Study *study, StudyEvent event, const double *results) {
    if (results)
        memcpy(event.results, results,
               (study->problem.objective_count + study->problem.constraint_count) * sizeof(double));
    record(study, event);
}

void study_report(Study *study, TrialNumber trial, int64_t step, const double *results, double cost) {
    record_results(study, (StudyEvent){trial, .reports = true, .step = step, .cost = cost}, results);
}

void study_tell(Study *study, TrialNumber trial, Outcome outcome, const double *results) {
    const StudyEvent *last = &study->events.items[study->events.count - 1];
    while (last->trial != trial)
        last--;
    record_results(study, (StudyEvent){trial, true, .outcome = outcome, .cost = last->reports ? last->cost : NAN},
                   results);
}

static void evaluate(Study *study, TrialNumber trial, StudyFunction *function) {
    double results[STUDY_RESULTS] = {0};
    study_tell(study, trial, function(study_point(study, trial), results) ? OUTCOME_COMPLETE : OUTCOME_CRASHED,
               results);
}

void study_import(Study *study, const double *point, bool prior, StudyFunction *function) {
    evaluate(study, add(study, (Proposal){memory_copy(point, study->space.count * sizeof(double))}, prior), function);
}

size_t study_run(Study *study, StudyFunction *function, size_t count, size_t parallel) {
    size_t first = study->trials.count;
    for (size_t next = first;; next++) {
        ProposalStatus status = PROPOSAL_READY;
        while (status == PROPOSAL_READY && study->trials.count < first + count && study->trials.count < next + parallel)
            study_ask(study, &status);
        if (next == study->trials.count) {
            if (status == PROPOSAL_WAIT)
                fail_msg("%s waits, though nothing is running", study->problem.algorithm);
            return next - first;
        }
        evaluate(study, (TrialNumber)next, function);
    }
}

const double *study_point(const Study *study, TrialNumber trial) {
    return study->trials.items[trial].point;
}

double study_best(const Study *study) {
    double best = INFINITY;
    array_each (event, &study->events) {
        bool counts = event->finishes && event->outcome == OUTCOME_COMPLETE && !study->priors.items[event->trial];
        for (size_t i = 0; i < study->problem.constraint_count; i++)
            counts &= event->results[study->problem.objective_count + i] <= 0;
        if (counts)
            best = fmin(best, event->results[0]);
    }
    return best;
}

void assert_distinct_points(const Study *study) {
    for (size_t a = 0; a < study->trials.count; a++)
        for (size_t b = 0; b < a; b++) {
            bool same = !study->priors.items[a] && !study->priors.items[b];
            for (size_t i = 0; same && i < study->space.count; i++) {
                double first = study_point(study, a)[i], second = study_point(study, b)[i];
                same = first == second || (isnan(first) && isnan(second));
            }
            if (same)
                fail_msg("%s repeated trial %zu as trial %zu", study->problem.algorithm, b, a);
        }
}
