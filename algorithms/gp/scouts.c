#include "algorithms/gp/scouts.h"

enum { MOST_SCOUTS = 6, ROUNDS = 3 }; // trials, and visits to one new category
// Shares of an axis: the shortest unseen stretch to visit, and the shortest whose middle is too far out.
static const double SHORT_STRETCH = 0.15, LONG_STRETCH = 0.5;
static const double ASIDE = 0.15; // how far the other parameters move on later visits to a category

typedef struct {
    size_t axis;
    double position;
    double aside; // along each ordered axis
} Scout;

typedef ARRAY(Scout) Scouts;

// NaN if the trial says nothing of that axis.
static double earlier_position(const History *history, size_t trial, size_t axis) {
    const TrialRecord *record = &history->trials.items[trial];
    if (record->prior || (!record->running && record->outcome == OUTCOME_ABANDONED))
        return NAN;
    return history_unit(history, (TrialNumber)trial)[axis] + (record->overhang ? record->overhang[axis] : 0);
}

static void add_stretch(Scouts *scouts, size_t axis, double seen, double end) {
    double length = fabs(end - seen);
    if (length > SHORT_STRETCH)
        array_push(scouts, {axis, seen + (end - seen) * (length > LONG_STRETCH ? 0.35 : 0.5)});
}

static void add_stretches(Scouts *scouts, const History *history, size_t axis) {
    double low = INFINITY, high = -INFINITY, margin = 0.5 / history->cube->axes[axis].levels;
    for (size_t trial = 0; trial < history->edited_at; trial++) {
        low = fmin(low, earlier_position(history, trial, axis));
        high = fmax(high, earlier_position(history, trial, axis));
    }
    if (low > margin && isfinite(low))
        add_stretch(scouts, axis, fmin(low - margin, 1), 0);
    if (high < 1 - margin && isfinite(high))
        add_stretch(scouts, axis, fmax(high + margin, 0), 1);
}

static void add_categories(Scouts *scouts, const History *history, size_t axis, int round) {
    size_t levels = (size_t)history->cube->axes[axis].levels;
    AUTO_FREE bool *seen = NEW_ARRAY(bool, levels);
    for (size_t trial = 0; trial < history->edited_at; trial++) {
        double position = earlier_position(history, trial, axis);
        if (position >= 0 && position < 1)
            seen[(size_t)(position * (double)levels)] = true;
    }
    for (size_t level = 0; level < levels; level++)
        if (!seen[level])
            array_push(scouts, {axis, ((double)level + 0.5) / (double)levels,
                                round == 0   ? 0
                                : round == 1 ? -ASIDE
                                             : ASIDE});
}

// Steps aside start here, or the second would undo a first that had succeeded.
static TrialNumber best_before_edit(const History *history, const Standings *standings) {
    for (size_t rank = 0; rank < standings->usable; rank++)
        if ((size_t)standings->trials[rank] < history->edited_at)
            return standings->trials[rank];
    return standings->trials[0];
}

bool scouts_choose(const History *history, const Standings *standings, double *unit) {
    const Cube *cube = history->cube;
    size_t turn = history->trials.count - history->edited_at;
    if (!history->edited_at || turn >= MOST_SCOUTS)
        return false;
    Scouts scouts = {0};
    for (int round = 0; round < ROUNDS && scouts.count <= turn; round++)
        for (size_t j = 0; j < cube->count; j++)
            if (cube->axes[j].categorical)
                add_categories(&scouts, history, j, round);
            else if (round == 0)
                add_stretches(&scouts, history, j);
    AUTO_FREE Scout *listed = scouts.items;
    if (turn >= scouts.count)
        return false;
    const double *best =
        history_unit(history, listed[turn].aside ? best_before_edit(history, standings) : standings->trials[0]);
    for (size_t j = 0; j < cube->count; j++)
        unit[j] = cube->axes[j].categorical ? best[j] : position_reflect(best[j] + listed[turn].aside);
    unit[listed[turn].axis] = listed[turn].position;
    AUTO_FREE double *point = NEW_ARRAY(double, cube->count);
    cube_decode(cube, unit, point);
    return history_is_open(history, point);
}
