// Looks for a region, bounded by one or two cuts, in which runs fail more often than chance would explain.
#include <gsl/gsl_sf_gamma.h>
#include <gsl/gsl_sort_double.h>

#include "algorithms/analysis/advice.h"
#include "algorithms/cube.h"

enum { MOST_RUNS = 1000, MOST_LEVELS = 40, FEWEST_FAILURES = 3 };
static const double FALSE_ALARM = 0.004;
static const double CUTS_PER_AXIS = 4; // cuts along one axis are so alike that they count as this many chances
static const double LEAST_RATE = 0.4, LEAST_RATIO = 2.5; // of failures inside; of that to the rate outside

typedef struct {
    const Cube *cube;
    const Evaluation *runs;
    size_t count;
} Sample;

static double order_of(const Axis *axis, double value) {
    return axis->parameter->choice_values ? axis->parameter->choice_values[(size_t)value] : value;
}

static bool cut_holds(const Sample *sample, const Cut *cut, const Evaluation *run) {
    const Axis *axis = &sample->cube->axes[cut->parameter];
    if (isnan(run->point[cut->parameter]))
        return false;
    double value = order_of(axis, run->point[cut->parameter]), limit = order_of(axis, cut->value);
    return cut->side == SIDE_AT_MOST ? value <= limit : cut->side == SIDE_AT_LEAST ? value >= limit : value == limit;
}

static bool region_holds(const Sample *sample, const FailingRegion *region, const Evaluation *run) {
    for (size_t i = 0; i < region->cut_count; i++)
        if (!cut_holds(sample, &region->cuts[i], run))
            return false;
    return true;
}

// Fills the counts, and returns minus the log probability of them if failures fell at random.
static double measure(const Sample *sample, FailingRegion *region) {
    size_t all[2] = {0}, failed[2] = {0};
    for (const Evaluation *run = sample->runs; run < sample->runs + sample->count; run++) {
        bool inside = region_holds(sample, region, run);
        all[inside]++;
        failed[inside] += !isfinite(run->loss);
    }
    region->inside = all[1];
    region->failed_inside = failed[1];
    region->outside = all[0];
    region->failed_outside = failed[0];
    if (failed[1] * all[0] <= failed[0] * all[1])
        return 0;
    return gsl_sf_lnchoose(sample->count, failed[0] + failed[1]) - gsl_sf_lnchoose(all[0], failed[0]) -
           gsl_sf_lnchoose(all[1], failed[1]);
}

// Adds the cut that makes the region least likely by chance. The best cut always passes through a failed run.
static double add_best_cut(const Sample *sample, FailingRegion *region) {
    AUTO_FREE double *values = NEW_ARRAY(double, sample->count);
    FailingRegion tried = *region;
    Cut *cut = &tried.cuts[tried.cut_count++];
    double best = 0;
    for (cut->parameter = 0; cut->parameter < sample->cube->count; cut->parameter++) {
        size_t count = 0;
        for (const Evaluation *run = sample->runs; run < sample->runs + sample->count; run++)
            if (!isfinite(run->loss) && !isnan(run->point[cut->parameter]))
                values[count++] = run->point[cut->parameter];
        gsl_sort(values, 1, count);
        bool categorical = sample->cube->axes[cut->parameter].categorical;
        for (size_t level = 0; count > 0 && level < MOST_LEVELS; level++) {
            double value = values[level * (count - 1) / (MOST_LEVELS - 1)];
            if (level > 0 && value == cut->value)
                continue;
            cut->value = value;
            for (int side = categorical ? SIDE_EQUAL : SIDE_AT_MOST; side < SIDE_EQUAL + categorical; side++) {
                cut->side = side;
                double surprise = measure(sample, &tried);
                if (surprise > best) {
                    best = surprise;
                    *region = tried;
                }
            }
        }
    }
    return best;
}

// An outage fails whatever runs at the time, and a search's runs of one time lie close together.
static bool is_one_spell(const Sample *sample, const FailingRegion *region) {
    size_t spells = 0;
    bool counted = false;
    for (const Evaluation *run = sample->runs; run < sample->runs + sample->count; run++) {
        if (isfinite(run->loss)) {
            counted = false;
        } else if (!counted && region_holds(sample, region, run)) {
            counted = true;
            spells++;
        }
    }
    return spells < 2;
}

static bool is_worth_naming(const Sample *sample, const FailingRegion *region) {
    if (region->failed_inside < FEWEST_FAILURES)
        return false;
    double rate = (double)region->failed_inside / (double)region->inside;
    return rate >= LEAST_RATE && rate * (double)region->outside >= LEAST_RATIO * (double)region->failed_outside &&
           !is_one_spell(sample, region);
}

FailingRegion advice_failing_region(const Space *space, const Evaluation *runs, size_t count) {
    AUTO_FREE Evaluation *inside = NEW_ARRAY(Evaluation, MOST_RUNS);
    size_t first = MOST_RUNS;
    for (size_t i = count; i-- > 0 && first > 0;)
        if (!runs[i].overhang)
            inside[--first] = runs[i];
    Cube cube = cube_make(space);
    Sample sample = {&cube, inside + first, MOST_RUNS - first};
    double chances = log(CUTS_PER_AXIS * (double)space->count);
    FailingRegion region = {0};
    double surprise = add_best_cut(&sample, &region) - chances;
    FailingRegion narrower = region;
    double narrower_surprise = add_best_cut(&sample, &narrower) - 2 * chances;
    if (narrower_surprise > surprise) {
        region = narrower;
        surprise = narrower_surprise;
    }
    if (surprise < -log(FALSE_ALARM) || !is_worth_naming(&sample, &region))
        region = (FailingRegion){0};
    cube_free(&cube);
    return region;
}
