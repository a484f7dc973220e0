// Times a search alone: `sampler_speed ALGORITHM TRIALS [PARAMETERS [ROUNDS [REPORTS]]]` imports that many random
// trials of a bowl, and prints the mean processor time, in milliseconds, of proposing one more. With REPORTS, each
// trial has a curve of that length and a cost, the stopper is auto, and it also prints the time to load and to judge a
// report.
#include <stdio.h>
#include <time.h>

#include "algorithms/rng.h"
#include "algorithms/search.h"
#include "base/number.h"
#include "base/text.h"

static double processor_milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

// Two in three are stopped, at their last report. Returns the time that judging took.
static double run_trial(Search *search, const Proposal *proposal, size_t parameters, int64_t reports, bool judges) {
    double end = 0, judging = 0;
    for (size_t i = 0; i < parameters; i++)
        end += pow(proposal->point[i] - 0.3, 2);
    TrialNumber trial = search_add(search, proposal->point, proposal->note, proposal->note_count);
    double loss = end, pace = 1 + proposal->point[0];
    for (int64_t step = 1; step <= reports; step++) {
        loss = end + 1 / (double)step;
        search_report(search, trial, &(Progress){step, &loss, NULL, pace * (double)step});
        if (!judges)
            continue;
        judging -= processor_milliseconds();
        search_judge(search, trial);
        judging += processor_milliseconds();
    }
    search_finish(search, trial, reports && trial % 3 ? OUTCOME_STOPPED : OUTCOME_COMPLETE, &loss, NULL,
                  pace * (double)reports);
    return judging;
}

static void time_rounds(const SearchProblem *problem, int64_t trials, int64_t rounds, int64_t reports) {
    size_t parameters = problem->space->count;
    double start = processor_milliseconds();
    Search *search = search_new(problem);
    AUTO_FREE double *point = NEW_ARRAY(double, parameters);
    Rng rng = rng_stream(1, 1);
    for (int64_t trial = 0; trial < trials; trial++) {
        for (size_t i = 0; i < parameters; i++)
            point[i] = rng_uniform(&rng);
        run_trial(search, &(Proposal){point}, parameters, reports, false);
    }
    double loaded = processor_milliseconds(), judging = 0, done = 0;
    for (Proposal proposal; done < (double)rounds && search_propose(search, &proposal) == PROPOSAL_READY; done++) {
        judging += run_trial(search, &proposal, parameters, reports, true);
        proposal_free(&proposal);
    }
    printf("%.4f\n", (processor_milliseconds() - loaded - judging) / done);
    if (reports)
        printf("%.0f to load, %.4f to judge a report\n", loaded - start, judging / done / (double)reports);
    search_free(search);
}

int main(int count, char **arguments) {
    int64_t trials = 0, parameters = 10, rounds = 100, reports = 0,
            *numbers[] = {&trials, &parameters, &rounds, &reports};
    bool valid = count >= 3 && count <= 6;
    for (int i = 2; valid && i < count; i++)
        valid = number_parse_integer(arguments[i], numbers[i - 2]) && *numbers[i - 2] > 0;
    if (!valid) {
        fputs("usage: sampler_speed ALGORITHM TRIALS [PARAMETERS [ROUNDS [REPORTS]]]\n", stderr);
        return 2;
    }
    Space space = {NEW_ARRAY(Parameter, parameters), parameters};
    for (size_t i = 0; i < space.count; i++)
        space.parameters[i] = (Parameter){text_format("x%zu", i), PARAMETER_DOUBLE, .max = 1};
    SearchProblem problem = {arguments[1],
                             .space = &space,
                             .objective_count = 1,
                             .stopper = reports ? "auto" : NULL,
                             .weighs_cost = reports > 0,
                             .max_cost = INFINITY};
    AUTO_FAULTS Faults faults = {0};
    search_check(&problem, &faults);
    Error error;
    valid = faults_pass(&faults, &error);
    if (valid)
        time_rounds(&problem, trials, rounds, reports);
    else
        fprintf(stderr, "%s\n", error.message);
    space_free(&space);
    return valid ? 0 : 2;
}
