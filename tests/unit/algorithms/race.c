#include "tests/unit/algorithms/race.h"

Study *race_new(const char *stopper) {
    Study *study = study_new("random", 0);
    study->problem.stopper = stopper;
    study_doubles(study, 1);
    return study;
}

void race_enter(Study *study, TrialNumber trial) {
    while ((TrialNumber)study->trials.count <= trial)
        study_add(study, (double[]){(double)study->trials.count / 1000});
}

Verdict race_report(Study *study, TrialNumber trial, int64_t step, const double *results) {
    race_enter(study, trial);
    study_report(study, trial, step, results, (double)step);
    return search_judge(study->search, trial);
}

int race_run(Study *study, TrialNumber trial, const double *losses, size_t count, const double *others) {
    double results[STUDY_RESULTS] = {NAN};
    if (others)
        memcpy(results + 1, others,
               (study->problem.objective_count + study->problem.constraint_count - 1) * sizeof(double));
    for (size_t step = 1; step <= RACE_STEPS; step++) {
        double loss = losses[(step < count ? step : count) - 1];
        results[0] = study->problem.ranks_by_latest ? loss : fmin(results[0], isfinite(loss) ? loss : NAN);
        Verdict verdict = race_report(study, trial, (int64_t)step, results);
        if (verdict.stop) {
            AUTO_FREE char *message = verdict_explain(&verdict, "loss", false);
            assert_contains(message, study->problem.stopper);
            study_tell(study, trial, OUTCOME_STOPPED, results);
            return (int)step;
        }
    }
    study_tell(study, trial, OUTCOME_COMPLETE, results);
    return 0;
}
