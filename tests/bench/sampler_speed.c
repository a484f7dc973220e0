// Times a sampler alone: `sampler_speed ALGORITHM TRIALS [PARAMETERS [ROUNDS]]` imports that many random trials of a
// bowl, and prints the mean processor time, in milliseconds, of proposing and finishing one more.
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

static void run_trial(Search *search, const Proposal *proposal, size_t parameters) {
    double loss = 0;
    for (size_t i = 0; i < parameters; i++)
        loss += pow(proposal->point[i] - 0.3, 2);
    TrialNumber trial = search_add(search, proposal->point, proposal->note, proposal->note_count);
    search_finish(search, trial, OUTCOME_COMPLETE, &loss, NULL, 1);
}

static double time_rounds(const SearchProblem *problem, int64_t trials, int64_t rounds) {
    size_t parameters = problem->space->count;
    Search *search = search_new(problem);
    AUTO_FREE double *point = NEW_ARRAY(double, parameters);
    Rng rng = rng_stream(1, 1);
    for (int64_t trial = 0; trial < trials; trial++) {
        for (size_t i = 0; i < parameters; i++)
            point[i] = rng_uniform(&rng);
        run_trial(search, &(Proposal){point}, parameters);
    }
    double start = processor_milliseconds();
    int64_t done = 0;
    for (Proposal proposal; done < rounds && search_propose(search, &proposal) == PROPOSAL_READY; done++) {
        run_trial(search, &proposal, parameters);
        proposal_free(&proposal);
    }
    double mean = (processor_milliseconds() - start) / done;
    search_free(search);
    return mean;
}

int main(int count, char **arguments) {
    int64_t trials = 0, parameters = 10, rounds = 100, *numbers[] = {&trials, &parameters, &rounds};
    bool valid = count >= 3 && count <= 5;
    for (int i = 2; valid && i < count; i++)
        valid = number_parse_integer(arguments[i], numbers[i - 2]) && *numbers[i - 2] > 0;
    if (!valid) {
        fputs("usage: sampler_speed ALGORITHM TRIALS [PARAMETERS [ROUNDS]]\n", stderr);
        return 2;
    }
    Space space = {NEW_ARRAY(Parameter, parameters), parameters};
    for (size_t i = 0; i < space.count; i++)
        space.parameters[i] = (Parameter){text_format("x%zu", i), PARAMETER_DOUBLE, .max = 1};
    SearchProblem problem = {arguments[1], .space = &space, .objective_count = 1};
    AUTO_FAULTS Faults faults = {0};
    search_check(&problem, &faults);
    Error error;
    valid = faults_pass(&faults, &error);
    if (valid)
        printf("%.4f\n", time_rounds(&problem, trials, rounds));
    else
        fprintf(stderr, "%s\n", error.message);
    space_free(&space);
    return valid ? 0 : 2;
}
