#include "algorithms/gp/standings.h"

#include <gsl/gsl_statistics_double.h>

#include "algorithms/pareto.h"

enum { FRONT_SAMPLE = 1000 };           // the latest trials, whose front gives the objectives' scales
static const double RAY_FLOOR = 0.3;    // tilts the rays away from the ends of the front
static const double FRONT_MARGIN = 0.2; // how far past the front's ends to aim, as a share of its extent

// The corner from which the front is seen, and how far each objective reaches below it.
static void measure_front(const History *history, const Ranked *feasible, size_t count, double *corner,
                          double *extent) {
    size_t width = history->objective_count, used = count < FRONT_SAMPLE ? count : FRONT_SAMPLE;
    AUTO_FREE double *losses = NEW_ARRAY(double, used *width);
    AUTO_FREE size_t *fronts = NEW_ARRAY(size_t, used);
    for (size_t i = 0; i < used; i++)
        memcpy(losses + i * width, history_losses(history, feasible[count - used + i].id), width * sizeof(double));
    pareto_fronts(losses, used, width, fronts);
    for (size_t k = 0; k < width; k++) {
        double best = INFINITY, worst = -INFINITY;
        for (size_t i = 0; i < used; i++)
            if (fronts[i] == 0) {
                best = fmin(best, losses[i * width + k]);
                worst = fmax(worst, losses[i * width + k]);
            }
        double span = worst > best ? worst - best : gsl_stats_median(losses + k, width, used) - best;
        span = isnormal(span) ? span : 1;
        corner[k] = worst + FRONT_MARGIN * span;
        extent[k] = (1 + FRONT_MARGIN) * span;
    }
}

// Raises one objective of `target` as far as no trial comes to be below it in all.
static void relax(const History *history, const Ranked *feasible, size_t count, size_t objective, double limit,
                  double *target) {
    for (size_t i = 0; i < count; i++) {
        const double *losses = history_losses(history, feasible[i].id);
        bool below = true;
        for (size_t k = 0; k < history->objective_count; k++)
            below &= k == objective || losses[k] < target[k];
        if (below)
            limit = fmin(limit, losses[objective]);
    }
    target[objective] = limit;
}

// Casts a random ray at the front, values the trials by how far along it they reach, and returns the corner of the gap
// that it hits. Wide gaps are hit most often.
static double *aim_at_front(const History *history, Ranked *feasible, size_t count, Rng *rng) {
    size_t width = history->objective_count;
    AUTO_FREE double *corner = NEW_ARRAY(double, 2 * width);
    double *ray = corner + width, *target = NEW_ARRAY(double, width), farthest = -INFINITY;
    measure_front(history, feasible, count, corner, ray);
    for (size_t k = 0; k < width; k++)
        ray[k] *= RAY_FLOOR + fabs(rng_normal(rng));
    for (size_t i = 0; i < count; i++) {
        double reach = INFINITY;
        for (size_t k = 0; k < width; k++)
            reach = fmin(reach, (corner[k] - history_losses(history, feasible[i].id)[k]) / ray[k]);
        feasible[i].value = -reach;
        farthest = fmax(farthest, reach);
    }
    for (size_t k = 0; k < width; k++)
        target[k] = corner[k] - (farthest + 1e-9 * fabs(farthest)) * ray[k];
    size_t first = rng_below(rng, width);
    for (size_t k = 0; k < width; k++)
        relax(history, feasible, count, (first + k) % width, corner[(first + k) % width], target);
    return target;
}

Standings standings_make(const History *history, bool priors, Rng *rng) {
    Standings standings = {NEW_ARRAY(TrialNumber, history->finished.count)};
    AUTO_FREE Ranked *ranked = NEW_ARRAY(Ranked, history->finished.count);
    for (int group = 0; group < 3; group++) {
        size_t first = standings.count;
        array_each (trial, &history->finished) {
            double loss = history_losses(history, *trial)[0], violation = history_violation(history, *trial);
            if (history->trials.items[*trial].prior == priors && group == (isinf(loss) ? 2 : violation > 0))
                ranked[standings.count++] = (Ranked){group == 0 ? loss : violation, *trial};
        }
        if (group == 0 && history->objective_count > 1 && standings.count > 0)
            standings.target = aim_at_front(history, ranked, standings.count, rng);
        qsort(ranked + first, standings.count - first, sizeof(Ranked), ranked_compare);
        if (group < 2)
            *(group == 0 ? &standings.feasible : &standings.usable) = standings.count;
    }
    for (size_t i = 0; i < standings.count; i++)
        standings.trials[i] = ranked[i].id;
    return standings;
}

void standings_free(Standings *standings) {
    free(standings->trials);
    free(standings->target);
}

// Keeps the `most` trials with the least keys.
static size_t keep_least(const Standings *standings, const double *keys, size_t most, TrialNumber *chosen) {
    double limit = INFINITY;
    size_t ties = most, count = 0;
    if (standings->count > most) {
        AUTO_FREE double *copy = memory_copy(keys, standings->count * sizeof(double));
        limit = gsl_stats_select(copy, 1, standings->count, most - 1);
        for (size_t i = 0; i < standings->count; i++)
            ties -= keys[i] < limit;
    }
    for (size_t i = 0; i < standings->count; i++)
        if (keys[i] < limit || (keys[i] == limit && ties > 0 && ties--))
            chosen[count++] = standings->trials[i];
    return count;
}

size_t standings_sample(const Standings *standings, size_t most, TrialNumber *chosen) {
    AUTO_FREE double *keys = NEW_ARRAY(double, standings->count);
    TrialNumber latest = 0;
    for (size_t i = 0; i < standings->count; i++)
        latest = standings->trials[i] > latest ? standings->trials[i] : latest;
    for (size_t i = 0; i < standings->count; i++) {
        Rng rng = rng_stream(0, (uint64_t)standings->trials[i]);
        bool certain = i < most / 4 || (size_t)(latest - standings->trials[i]) < most / 4;
        keys[i] = certain ? 0 : rng_uniform(&rng) * sqrt((double)i);
    }
    return keep_least(standings, keys, most, chosen);
}

double scaled_distance(const Cube *cube, const double *lengths, const double *a, const double *b) {
    double sum = 0;
    for (size_t j = 0; j < cube->count; j++) {
        double gap = a[j] - b[j];
        if (isnan(gap))
            continue; // their parents differ, or neither has it
        gap = (cube->axes[j].categorical ? gap != 0 : gap) / lengths[j];
        sum += gap * gap;
    }
    return sum;
}

size_t standings_near(const Standings *standings, const History *history, const double *centre, const double *lengths,
                      size_t most, TrialNumber *chosen) {
    AUTO_FREE double *keys = NEW_ARRAY(double, standings->count);
    for (size_t i = 0; i < standings->count; i++)
        keys[i] = scaled_distance(history->cube, lengths, centre, history_unit(history, standings->trials[i]));
    return keep_least(standings, keys, most, chosen);
}
