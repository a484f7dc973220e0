#include "tests/unit/unit.h"

#include <math.h>

#include "server/values/optimum.h"
#include "tests/unit/spec/manifests.h"

#define OBJECTIVE(more) "objective: {type: minimize, objectiveMetricName: loss, additionalMetricNames: [acc]" more "}"

enum { LOSS, ACC, EPOCHS = 12 };

typedef enum { ONE_LINE, ACC_FIRST, LOSS_FIRST, ACC_SOURCE_AHEAD, LOSS_SOURCE_AHEAD, ACC_TWICE_A_STEP, LAYOUTS } Layout;

// Storing and loading in between must change nothing, unless one source is ahead of the other.
static void add(const ExperimentSpec *spec, Summary **summaries, Layout layout, Measurement measurement) {
    summaries_add(spec, *summaries, &measurement);
    if (layout == ONE_LINE || layout == ACC_SOURCE_AHEAD)
        return;
    json_auto_t *stored = summaries_store(spec, *summaries);
    summaries_free(spec, *summaries);
    *summaries = summaries_load(spec, stored);
}

static void add_epochs(const ExperimentSpec *spec, Summary **summaries, Layout layout, const double *losses) {
    bool apart = layout == ACC_SOURCE_AHEAD || layout == LOSS_SOURCE_AHEAD;
    bool acc_first = layout == ACC_FIRST || layout == ACC_SOURCE_AHEAD || layout == ACC_TWICE_A_STEP;
    for (int i = 0; i < 2 * EPOCHS; i++) {
        int epoch = apart ? i % EPOCHS : i / 2;
        bool first = apart ? i < EPOCHS : i % 2 == 0, is_acc = first == acc_first;
        if (is_acc && layout == ACC_TWICE_A_STEP)
            add(spec, summaries, layout, (Measurement){.metric = ACC, .value = -1});
        add(spec, summaries, layout,
            (Measurement){.metric = is_acc,
                          .value = is_acc ? epoch : losses[epoch],
                          .has_step = apart,
                          .step = 10L * epoch,
                          .same_report = layout == ONE_LINE && !first});
    }
}

static void at_best_is_the_value_beside_the_best_objective_however_they_are_reported(void **state) {
    AUTO_SPEC ExperimentSpec *spec = loaded(OBJECTIVE(""));
    uint64_t seed = 1;
    for (int round = 0; round < 40 * LAYOUTS; round++) {
        double losses[EPOCHS];
        int best = 0;
        for (int epoch = 0; epoch < EPOCHS; epoch++) {
            losses[epoch] = epoch && unit_random(&seed) % 9 == 0 ? NAN : (double)(unit_random(&seed) % 20);
            best = losses[epoch] < losses[best] ? epoch : best;
        }
        Summary *summaries = summaries_load(spec, NULL);
        add_epochs(spec, &summaries, round % LAYOUTS, losses);
        if (summary_by_strategy(&summaries[ACC], STRATEGY_AT_BEST) != best)
            fail_msg("layout %d gives %g, not %d", round % LAYOUTS, summaries[ACC].at_best, best);
        summaries_free(spec, summaries);
    }
}

static void the_step_metric_gives_its_latest_value_rounded_up(void **state) {
    AUTO_SPEC ExperimentSpec *spec = loaded(OBJECTIVE(", stepMetricName: acc"));
    Summary *summaries = summaries_load(spec, NULL);
    assert_int_equal(summaries_add(spec, summaries, &(Measurement){.metric = LOSS}), 0);
    assert_int_equal(summaries_add(spec, summaries, &(Measurement){.metric = ACC, .value = 2.5}), 3);
    assert_int_equal(summaries_add(spec, summaries, &(Measurement){.metric = ACC, .value = NAN}), 3);
    assert_int_equal(summaries_add(spec, summaries, &(Measurement){.metric = LOSS}), 3);
    assert_int_equal(summaries_add(spec, summaries, &(Measurement){.metric = LOSS, .has_step = true, .step = 9}), 9);
    summaries_free(spec, summaries);
}

static TrialRow scored(const ExperimentSpec *spec, int64_t id, TrialState state, double loss, double acc) {
    Summary *summaries = summaries_load(spec, NULL);
    summaries_add(spec, summaries, &(Measurement){.metric = LOSS, .value = loss});
    summaries_add(spec, summaries, &(Measurement){.metric = ACC, .value = acc});
    TrialRow row = {.id = id, .state = state};
    ranking_score(spec, summaries, &row);
    summaries_free(spec, summaries);
    return row;
}

static void the_first_in_rank_is_on_the_front_and_is_not_a_stopped_trial(void **state) {
    AUTO_SPEC ExperimentSpec *spec = loaded(OBJECTIVE(
        ", additionalObjectives: [{name: acc, type: maximize}], metricStrategies: [{name: loss, value: latest}]"));
    uint64_t seed = 1;
    for (int round = 0; round < 100; round++) {
        Front front = {.objectives = 2};
        TrialIds dominated = {0};
        TrialRow rows[8], *best = rows;
        bool any_completed = false, on_front = false;
        for (TrialRow *row = rows; row < rows + COUNT_OF(rows); row++) {
            bool stopped = unit_random(&seed) % 4;
            double loss = (double)(unit_random(&seed) % 3);
            *row = scored(spec, row - rows + 1, stopped ? TRIAL_EARLY_STOPPED : TRIAL_SUCCEEDED, loss,
                          (double)(unit_random(&seed) % 5));
            any_completed |= !stopped;
            front_offer(&front, row, &dominated);
            best = trial_ranks_before(spec, row, best) ? row : best;
        }
        array_each (id, &front.members)
            on_front |= *id == best->id;
        assert_true(on_front);
        assert_int_equal(best->state == TRIAL_SUCCEEDED, any_completed);
        for (size_t i = 0; i < COUNT_OF(rows); i++)
            trial_row_clear(&rows[i]);
        array_free(&dominated);
        front_free(&front);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(at_best_is_the_value_beside_the_best_objective_however_they_are_reported),
        cmocka_unit_test(the_step_metric_gives_its_latest_value_rounded_up),
        cmocka_unit_test(the_first_in_rank_is_on_the_front_and_is_not_a_stopped_trial),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
