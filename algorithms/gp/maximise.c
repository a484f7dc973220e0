// Finds the place with the best score: many random places first, then a climb from the best few. A climb alternates
// between changing one axis at a time, which suits categories and crosses valleys, and following the gradient.
#include "algorithms/gp/acquisition.h"
#include "algorithms/gp/minimise.h"

enum {
    SCATTERED = 64, // places drawn anywhere
    NEARBY = 192,   // places drawn around the best trials
    CLIMBS = 3,     // one fewer in a search by compute, which proposes far more points
    SLIDE_STEPS = 12,
    REDRAWS = 3,       // random values that a sweep tries on an axis
    MOST_CHANGES = 96, // tried in one sweep
    MOST_SWEEPS = 6,
    MOST_SLIDING = 32, // axes that follow the gradient at once
};

typedef struct {
    const Acquisition *acquisition;
    const Cube *cube;
    Rng *rng;
    double *batch, *scores; // room for the largest batch
    double *point;
} Climber;

static double within(const Climber *climber, size_t axis, double position) {
    const Acquisition *acquisition = climber->acquisition;
    return fmin(fmax(position, acquisition->lower[axis]), acquisition->upper[axis]);
}

static double draw(const Climber *climber, size_t axis) {
    const Acquisition *acquisition = climber->acquisition;
    return acquisition->lower[axis] + rng_uniform(climber->rng) * (acquisition->upper[axis] - acquisition->lower[axis]);
}

// Moves `unit` to the position of a valid point.
static void settle(const Climber *climber, double *unit) {
    const Cube *cube = climber->cube;
    if (cube->conditional) {
        for (size_t j = 0; j < cube->count; j++)
            unit[j] = isnan(unit[j]) ? draw(climber, j) : unit[j];
        cube_decode(cube, unit, unit);
        cube_encode(cube, unit, unit);
        return;
    }
    for (size_t j = 0; j < cube->count; j++)
        if (isfinite(cube->axes[j].levels))
            unit[j] = axis_encode(&cube->axes[j], axis_decode(&cube->axes[j], unit[j]));
}

static bool is_open(const Climber *climber, const double *unit) {
    cube_decode(climber->cube, unit, climber->point);
    return history_is_open(climber->acquisition->history, climber->point);
}

// The best open place of the scored batch that beats `floor`, or NULL. It is not returned again.
static const double *take_best(const Climber *climber, size_t count, double *floor) {
    for (;;) {
        size_t best = count;
        double score = *floor;
        for (size_t i = 0; i < count; i++)
            if (climber->scores[i] > score)
                score = climber->scores[best = i];
        if (best == count)
            return NULL;
        climber->scores[best] = -INFINITY;
        const double *unit = climber->batch + best * climber->cube->count;
        if (is_open(climber, unit)) {
            *floor = score;
            return unit;
        }
    }
}

static double reach_of(const Climber *climber, size_t axis) {
    const Acquisition *acquisition = climber->acquisition;
    return fmin(acquisition->lengths[axis], acquisition->upper[axis] - acquisition->lower[axis]);
}

static void draw_nearby(const Climber *climber, double *unit) {
    const Acquisition *acquisition = climber->acquisition;
    Rng *rng = climber->rng;
    size_t axes = climber->cube->count, certain = rng_below(rng, axes);
    size_t leader = (size_t)(pow(rng_uniform(rng), 2) * (double)acquisition->leader_count);
    memcpy(unit, history_unit(acquisition->history, acquisition->leaders[leader]), axes * sizeof(double));
    double scale = 0.6 * pow(0.01, rng_uniform(rng)), share = rng_uniform(rng);
    for (size_t j = 0; j < axes; j++) {
        const Axis *axis = &climber->cube->axes[j];
        if (isnan(unit[j]))
            continue;
        if (axis->categorical) {
            if (j == certain || rng_uniform(rng) < share * scale)
                unit[j] = draw(climber, j);
        } else if (j == certain || rng_uniform(rng) < share) {
            unit[j] += (rng_uniform(rng) - rng_uniform(rng)) * (scale * reach_of(climber, j) + 1.5 / axis->levels);
        }
        unit[j] = within(climber, j, unit[j]);
    }
}

// Fills the batch with places that differ from `unit` along one axis.
static size_t list_changes(const Climber *climber, const double *unit) {
    size_t axes = climber->cube->count, count = 0, first = rng_below(climber->rng, axes);
    for (size_t turn = 0; turn < axes; turn++) {
        size_t j = (first + turn) % axes;
        const Axis *axis = &climber->cube->axes[j];
        bool few = axis->levels <= FEW_LEVELS, stepped = isfinite(axis->levels);
        size_t changes = isnan(unit[j]) ? 0 : few ? (size_t)axis->levels : REDRAWS + (stepped ? 4 : 0);
        for (size_t i = 0; i < changes && count < MOST_CHANGES; i++) {
            double position;
            if (few)
                position = axis_encode(axis, axis_value(axis, (double)i));
            else if (stepped && !axis->categorical && i < 2)
                position =
                    axis_encode(axis, axis_value(axis, axis_level(axis, axis_decode(axis, unit[j])) + 2.0 * i - 1));
            else
                position = draw(climber, j);
            if (position == unit[j] || position != within(climber, j, position))
                continue;
            double *changed = memcpy(climber->batch + count++ * axes, unit, axes * sizeof(double));
            changed[j] = stepped && !few ? axis_encode(axis, axis_decode(axis, position)) : position;
            if (climber->cube->conditional)
                settle(climber, changed);
        }
    }
    return count;
}

static void sweep(const Climber *climber, double *unit, double *score) {
    for (int round = 0; round < MOST_SWEEPS; round++) {
        size_t count = list_changes(climber, unit);
        acquisition_score(climber->acquisition, climber->batch, count, climber->scores);
        const double *better = take_best(climber, count, score);
        if (!better)
            return;
        memcpy(unit, better, climber->cube->count * sizeof(double));
    }
}

// Movement along some axes from `origin`, measured in `units`.
typedef struct {
    const Climber *climber;
    const double *origin;
    size_t count, axes[MOST_SLIDING];
    double units[MOST_SLIDING];
} Slide;

static void slide_place(const Slide *slide, const double *at, double *unit) {
    memcpy(unit, slide->origin, slide->climber->cube->count * sizeof(double));
    for (size_t i = 0; i < slide->count; i++)
        unit[slide->axes[i]] += at[i] * slide->units[i];
}

static double slide_value(void *argument, const double *at) {
    const Climber *climber = ((Slide *)argument)->climber;
    slide_place(argument, at, climber->batch);
    acquisition_score(climber->acquisition, climber->batch, 1, climber->scores);
    return -climber->scores[0];
}

static void slide_gradient(void *argument, const double *at, double *gradient) {
    const double step = 1e-4;
    const Slide *slide = argument;
    const Climber *climber = slide->climber;
    size_t axes = climber->cube->count;
    double here = climber->scores[0];
    for (size_t i = 0; i < slide->count; i++) {
        slide_place(slide, at, climber->batch + i * axes);
        climber->batch[i * axes + slide->axes[i]] += step * slide->units[i];
    }
    acquisition_score(climber->acquisition, climber->batch, slide->count, climber->scores);
    for (size_t i = 0; i < slide->count; i++)
        gradient[i] = (here - climber->scores[i]) / step;
}

static void follow_gradient(const Climber *climber, double *unit, double *score) {
    const Acquisition *acquisition = climber->acquisition;
    size_t axes = climber->cube->count, first = rng_below(climber->rng, axes);
    Slide slide = {climber, unit};
    double at[MOST_SLIDING] = {0}, lower[MOST_SLIDING], upper[MOST_SLIDING];
    for (size_t turn = 0; turn < axes && slide.count < MOST_SLIDING; turn++) {
        size_t j = (first + turn) % axes, i = slide.count;
        const Axis *axis = &climber->cube->axes[j];
        if (isnan(unit[j]) || axis->categorical || axis->levels <= FEW_LEVELS || !(reach_of(climber, j) > 0))
            continue;
        slide.axes[slide.count++] = j;
        slide.units[i] = reach_of(climber, j) / 20;
        lower[i] = (acquisition->lower[j] - unit[j]) / slide.units[i];
        upper[i] = (acquisition->upper[j] - unit[j]) / slide.units[i];
    }
    if (slide.count == 0)
        return;
    minimise(&(Minimisation){slide.count, lower, upper, &slide, slide_value, slide_gradient, SLIDE_STEPS, 0.003}, at);
    slide_place(&slide, at, climber->batch);
    settle(climber, climber->batch);
    acquisition_score(acquisition, climber->batch, 1, climber->scores);
    if (take_best(climber, 1, score))
        memcpy(unit, climber->batch, axes * sizeof(double));
}

bool acquisition_maximise(const Acquisition *acquisition, Rng *rng, double *unit) {
    const Cube *cube = acquisition->history->cube;
    size_t axes = cube->count, room = SCATTERED + NEARBY,
           climbs = acquisition->glance ? 1 : CLIMBS - history_is_frugal(acquisition->history);
    AUTO_FREE double *space = memory_resize(NULL, room * (axes + 1) + axes + climbs * (axes + 1), sizeof(double));
    Climber climber = {acquisition, cube, rng, space, space + room * axes, space + room * (axes + 1)};
    double *starts = climber.point + axes, *start_scores = starts + climbs * axes;

    size_t count = acquisition->glance && acquisition->glance < room ? acquisition->glance : room;
    for (size_t i = 0; i < count; i++) {
        double *place = climber.batch + i * axes;
        if (acquisition->leader_count > 0 && i * room >= SCATTERED * count)
            draw_nearby(&climber, place);
        else
            for (size_t j = 0; j < axes; j++)
                place[j] = draw(&climber, j);
        settle(&climber, place);
    }
    acquisition_score(acquisition, climber.batch, count, climber.scores);
    size_t found = 0;
    for (; found < climbs; found++) {
        start_scores[found] = -INFINITY;
        const double *start = take_best(&climber, count, &start_scores[found]);
        if (!start)
            break;
        memcpy(starts + found * axes, start, axes * sizeof(double));
    }

    double best = -INFINITY;
    for (size_t i = 0; i < found; i++) {
        double *start = starts + i * axes;
        if (!acquisition->glance) {
            sweep(&climber, start, &start_scores[i]);
            follow_gradient(&climber, start, &start_scores[i]);
        }
        if (start_scores[i] > best) {
            best = start_scores[i];
            memcpy(unit, start, axes * sizeof(double));
        }
    }
    return found > 0;
}
