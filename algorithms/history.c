#include "algorithms/history.h"

// Points are known by a 64-bit hash. A collision would only make the search pass over one point.
static int64_t point_key(const History *history, const double *point) {
    uint64_t key = 0;
    for (size_t i = 0; i < history->cube->count; i++) {
        double value = isnan(point[i]) ? INFINITY : point[i] + 0.0; // one NaN, and one zero
        uint64_t bits;
        memcpy(&bits, &value, sizeof bits);
        key = hash_mix(key ^ bits);
    }
    return (int64_t)key;
}

History history_make(const Cube *cube, size_t objective_count, size_t constraint_count) {
    History history = {cube, objective_count, constraint_count, .max_cost = INFINITY,
                       .untried = NEW_ARRAY(double, cube->count)};
    history.walk = cube_first(cube, history.untried);
    return history;
}

void history_free(History *history) {
    array_each (record, &history->trials) {
        free(record->note);
        free(record->overhang);
        curve_free(&record->curve);
    }
    array_free(&history->completed);
    array_free(&history->trials);
    array_free(&history->finished);
    array_free(&history->running);
    array_free(&history->rows);
    array_free(&history->running_places);
    map_free(&history->tried);
    free(history->untried);
}

bool history_has_point(const History *history, const double *point) {
    return map_get(&history->tried, ID_KEY(point_key(history, point)));
}

bool history_is_open(const History *history, const double *point) {
    return cube_allows(history->cube, point) && !history_has_point(history, point);
}

const double *history_first_untried(const History *history) {
    return history->walk == WALK_FOUND ? history->untried : NULL;
}

bool history_has_tried_all(const History *history) {
    return history->walk == WALK_ENDED;
}

static void mark_tried(History *history, const double *point) {
    static char present;
    map_put(&history->tried, ID_KEY(point_key(history, point)), &present);
    while (history->walk == WALK_FOUND && history_has_point(history, history->untried))
        history->walk = cube_next(history->cube, history->untried);
}

static TrialNumber append(History *history, const double *point, bool prior, const double *note, size_t note_count) {
    TrialNumber trial = (TrialNumber)history->trials.count;
    array_push(&history->trials, {.running = true,
                                  .prior = prior,
                                  .note = note && note_count ? memory_copy(note, note_count * sizeof *note) : NULL,
                                  .note_count = note ? note_count : 0,
                                  .cost = NAN});
    array_push(&history->running_places, history->running.count);
    array_push(&history->running, trial);

    size_t count = history->cube->count, width = history_row_width(history);
    history->rows.count += width;
    history->rows.items =
        memory_grow(history->rows.items, &history->rows.capacity, history->rows.count, sizeof(double));
    double *row = history->rows.items + history->rows.count - width;
    for (size_t i = 0; i < width; i++)
        row[i] = i < count ? point[i] : INFINITY;
    cube_encode(history->cube, row, row + count);

    history->prior_count += prior;
    return trial;
}

TrialNumber history_add(History *history, const double *point, bool prior, const double *note, size_t note_count) {
    TrialNumber trial = append(history, point, prior, note, note_count);
    if (!prior)
        mark_tried(history, history_point(history, trial));
    return trial;
}

TrialNumber history_add_outside(History *history, const double *point, const double *overhang, bool prior,
                                const double *note, size_t note_count) {
    TrialNumber trial = append(history, point, prior, note, note_count);
    history->trials.items[trial].overhang = memory_copy(overhang, history->cube->count * sizeof *overhang);
    return trial;
}

void history_place(const History *history, TrialNumber trial, double *place) {
    const double *overhang = history->trials.items[trial].overhang;
    for (size_t i = 0; i < history->cube->count; i++)
        place[i] = history_unit(history, trial)[i] + (overhang ? overhang[i] : 0);
}

void history_report(History *history, TrialNumber trial, const Progress *progress) {
    TrialRecord *record = &history->trials.items[trial];
    curve_add(&record->curve, progress, history->objective_count, history->constraint_count);
    record->cost = progress->cost;
}

void history_restart(History *history, TrialNumber trial) {
    curve_free(&history->trials.items[trial].curve);
    history->trials.items[trial].cost = NAN;
}

void history_finish(History *history, TrialNumber trial, Outcome outcome, const double *losses,
                    const double *violations, double cost) {
    TrialRecord *record = &history->trials.items[trial];
    record->running = false;
    record->outcome = outcome;
    record->cost = cost;
    if (outcome == OUTCOME_CRASHED || outcome == OUTCOME_ABANDONED)
        curve_free(&record->curve);
    size_t place = history->running_places.items[trial];
    TrialNumber moved = history->running.items[--history->running.count];
    history->running.items[place] = moved;
    history->running_places.items[moved] = place;

    if (outcome == OUTCOME_ABANDONED)
        return;
    array_push(&history->finished, trial);
    history->stopped_count += outcome == OUTCOME_STOPPED;
    double *results = history->rows.items + (history_losses(history, trial) - history->rows.items);
    for (size_t i = 0; violations && i < history->constraint_count; i++)
        results[history->objective_count + i] = isnan(violations[i]) ? INFINITY : violations[i];
    if (outcome == OUTCOME_CRASHED || !losses)
        return;
    for (size_t i = 0; i < history->objective_count; i++)
        if (!isfinite(losses[i]))
            return;
    memcpy(results, losses, history->objective_count * sizeof(double));
    if (outcome == OUTCOME_COMPLETE && record->curve.count)
        array_push(&history->completed, trial);
}

double history_violation(const History *history, TrialNumber trial) {
    if (!history_has_losses(history, trial))
        return INFINITY;
    double total = 0;
    for (size_t i = 0; i < history->constraint_count; i++)
        total += fmax(history_violations(history, trial)[i], 0);
    return total;
}
