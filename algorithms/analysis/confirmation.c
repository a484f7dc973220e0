// A loss is taken to be a smooth trend, plus an offset that the point keeps in every run, plus noise. The trend lets
// neighbours vouch for a point, so that one lucky run does not make a leader. Few repeats cannot tell the sizes of
// the other two parts, so the beliefs are averaged over several of each, by their likelihood.
#include "algorithms/analysis/confirmation.h"

#include <gsl/gsl_linalg.h>
#include <gsl/gsl_randist.h>
#include <gsl/gsl_statistics_double.h>

#include "algorithms/analysis/surface.h"
#include "algorithms/ranking.h"

enum {
    FEWEST_MODELLED = 6, // points, as are the next two
    CANDIDATES = 24,
    TURN_TAKERS = 3,
    WINNER_RUNS = 4,
    NODES = 14, // of an integral over a normal distribution, on each side
};
static const double KNEE = 8; // in distances from the least loss to the median one
// Variances to consider: of the noise, as multiples of a guess; of the offsets, of what the trend left unexplained.
static const double NOISE_MULTIPLES[] = {0.25, 0.5, 1, 2, 4};
static const double OFFSET_MULTIPLES[] = {0, 0.15, 0.4, 1};
static const double LOOK_AHEAD = 3;   // runs; one alone seldom changes the leader, and so seems worth nothing
static const double NODE_REACH = 3.5; // deviations

// All runs of one point.
typedef struct {
    size_t first, typical; // runs
    size_t losses, finished, eligible, running;
    double mean, squares; // of the losses; of their distances from the mean
    bool repeatable;
} Group;

struct Confirmation {
    size_t count;
    Group groups[SURFACE_ROWS];
    bool measured; // some point has two losses
    double noise;  // a variance
    double means[SURFACE_ROWS], covariances[SURFACE_ROWS][SURFACE_ROWS];
    double errors[SURFACE_ROWS]; // before running trials are counted
};

typedef ARRAY(Group) Groups;

static bool is_eligible(const Group *group) {
    return 2 * group->eligible > group->finished;
}

static void add_run(Group *group, const Evaluation *run) {
    group->running += run->running;
    group->finished += !run->running;
    group->eligible += run->eligible;
    group->repeatable |= run->repeatable;
    if (run->running || !isfinite(run->loss))
        return;
    double gap = run->loss - group->mean;
    group->mean += gap / (double)++group->losses;
    group->squares += gap * (run->loss - group->mean);
}

// Those that have a loss, in the order of their first runs.
static Groups group_runs(const Evaluation *runs, size_t count) {
    Groups groups = {NEW_ARRAY(Group, count), 0, count};
    Map by_key = {0};
    for (size_t i = 0; i < count; i++) {
        Group *group = map_get(&by_key, ID_KEY((int64_t)runs[i].key));
        if (!group) {
            *(group = &groups.items[groups.count++]) = (Group){.first = i};
            map_put(&by_key, ID_KEY((int64_t)runs[i].key), group);
        }
        add_run(group, &runs[i]);
    }
    map_free(&by_key);
    size_t kept = 0;
    array_each (group, &groups)
        if (group->losses)
            groups.items[kept++] = *group;
    groups.count = kept;
    return groups;
}

static void choose_groups(Confirmation *confirmation, const Evaluation *runs, size_t count) {
    Groups groups = group_runs(runs, count);
    AUTO_FREE double *losses = NEW_ARRAY(double, groups.count);
    AUTO_FREE bool *repeated = NEW_ARRAY(bool, groups.count);
    for (size_t i = 0; i < groups.count; i++) {
        const Group *group = &groups.items[i];
        losses[i] = is_eligible(group) ? group->mean : INFINITY;
        repeated[i] = group->finished + group->running > 1;
    }
    size_t rows[SURFACE_ROWS];
    confirmation->count = surface_choose_rows(losses, repeated, groups.count, rows);
    for (size_t i = 0; i < confirmation->count; i++)
        confirmation->groups[i] = groups.items[rows[i]];
    array_free(&groups);
}

// What the repeats say of the noise.
typedef struct {
    double squares, freedom;
} Scatter;

static Scatter scatter_of(const Confirmation *confirmation) {
    Scatter scatter = {0};
    for (const Group *group = confirmation->groups; group < confirmation->groups + confirmation->count; group++) {
        scatter.squares += group->squares;
        scatter.freedom += (double)group->losses - 1;
    }
    return scatter;
}

// Without a trend, each point stands on its own runs.
static void believe_averages(Confirmation *confirmation, Scatter scatter) {
    confirmation->noise = scatter.freedom > 0 ? scatter.squares / scatter.freedom : 0;
    memset(confirmation->covariances, 0, sizeof confirmation->covariances);
    for (size_t i = 0; i < confirmation->count; i++) {
        confirmation->means[i] = confirmation->groups[i].mean;
        confirmation->covariances[i][i] = confirmation->noise / (double)confirmation->groups[i].losses;
    }
}

// The groups' means, with those far behind every eligible leader drawn in, so that the trend is fitted to the leaders.
static double *softened_means(const Confirmation *confirmation) {
    double *values = NEW_ARRAY(double, confirmation->count), eligible[SURFACE_ROWS];
    size_t count = 0;
    for (size_t i = 0; i < confirmation->count; i++)
        if (is_eligible(&confirmation->groups[i]))
            eligible[count++] = confirmation->groups[i].mean;
    double least = gsl_stats_min(eligible, 1, count), reach = KNEE * (gsl_stats_median(eligible, 1, count) - least);
    for (size_t i = 0; i < confirmation->count; i++) {
        double mean = confirmation->groups[i].mean;
        values[i] = reach > 0 && mean > least + reach ? least + reach * (1 + log((mean - least) / reach)) : mean;
    }
    return values;
}

// Sums over the variances that are considered, each by its weight, in the units of the process.
typedef struct {
    const Confirmation *confirmation;
    const Gp *gp;
    Scatter scatter;
    double reference; // the log likelihood whose weight is 1
    double weight, noise;
    double shifts[SURFACE_ROWS], products[SURFACE_ROWS][SURFACE_ROWS]; // of the beliefs from the groups' means
    double inverse[SURFACE_ROWS][SURFACE_ROWS];
} Mixture;

static void mixture_blend(Mixture *mixture, double likelihood, double noise, const double *shifts) {
    const Group *groups = mixture->confirmation->groups;
    size_t count = mixture->confirmation->count;
    double reference = fmax(mixture->reference, likelihood);
    double old = exp(mixture->reference - reference), new = exp(likelihood - reference);
    mixture->reference = reference;
    mixture->weight = old * mixture->weight + new;
    mixture->noise = old * mixture->noise + new *noise;
    for (size_t i = 0; i < count; i++) {
        double own = noise / (double)groups[i].losses;
        mixture->shifts[i] = old * mixture->shifts[i] + new *shifts[i];
        for (size_t k = 0; k < count; k++) {
            double covariance = own * ((i == k) - mixture->inverse[i][k] * noise / (double)groups[k].losses);
            mixture->products[i][k] = old * mixture->products[i][k] + new *(covariance + shifts[i] * shifts[k]);
        }
    }
}

static void mixture_add(Mixture *mixture, double noise, double offset) {
    const Gp *gp = mixture->gp;
    const Group *groups = mixture->confirmation->groups;
    size_t count = gp->count;
    for (size_t i = 0; i < count; i++) {
        kernel_row(&gp->kernel, gp->data.inputs + i * gp->data.dimensions, count, mixture->inverse[i]);
        mixture->inverse[i][i] += offset + noise / (double)groups[i].losses;
    }
    gsl_matrix_view matrix = gsl_matrix_view_array_with_tda(*mixture->inverse, count, count, SURFACE_ROWS);
    if (gsl_linalg_cholesky_decomp1(&matrix.matrix) != 0)
        return;
    double likelihood = -(mixture->scatter.freedom * log(noise) + mixture->scatter.squares / noise) / 2;
    for (size_t i = 0; i < count; i++)
        likelihood -= log(mixture->inverse[i][i]);
    gsl_linalg_cholesky_invert(&matrix.matrix);
    double shifts[SURFACE_ROWS] = {0};
    for (size_t i = 0; i < count; i++) {
        double pull = 0;
        for (size_t k = 0; k < count; k++)
            pull += mixture->inverse[i][k] * (gp->warped[k] - gp->mean);
        likelihood -= pull * (gp->warped[i] - gp->mean) / 2;
        shifts[i] = -pull * noise / (double)groups[i].losses;
    }
    if (isfinite(likelihood))
        mixture_blend(mixture, likelihood, noise, shifts);
}

static bool believe_mixture(Confirmation *confirmation, const Surface *surface, Scatter scatter) {
    const Gp *gp = surface->gp;
    double unit = surface_unwarp_difference(surface, warp_apply(&gp->warp, gp->warp.least), 1);
    AUTO_FREE Mixture *mixture = NEW(Mixture);
    mixture->confirmation = confirmation;
    mixture->gp = gp;
    mixture->scatter = (Scatter){scatter.squares / unit / unit, scatter.freedom};
    mixture->reference = -INFINITY;
    double measured = scatter.freedom > 0 ? mixture->scatter.squares / scatter.freedom : 0;
    for (size_t i = 0; i < COUNT_OF(NOISE_MULTIPLES); i++)
        for (size_t k = 0; k < COUNT_OF(OFFSET_MULTIPLES); k++) {
            double offset = OFFSET_MULTIPLES[k] * fmax(gp->noise, measured);
            mixture_add(mixture, NOISE_MULTIPLES[i] * gp->noise, offset);
            if (measured > 0)
                mixture_add(mixture, NOISE_MULTIPLES[i] * measured, offset);
        }
    double weight = mixture->weight;
    confirmation->noise = unit * unit * mixture->noise / weight;
    for (size_t i = 0; i < confirmation->count; i++) {
        double shift = mixture->shifts[i] / weight;
        confirmation->means[i] = confirmation->groups[i].mean + unit * shift;
        for (size_t k = 0; k < confirmation->count; k++)
            confirmation->covariances[i][k] =
                unit * unit * (mixture->products[i][k] - shift * mixture->shifts[k]) / weight;
    }
    return isfinite(confirmation->noise);
}

static bool believe_model(Confirmation *confirmation, const Space *space, const Evaluation *runs, Scatter scatter) {
    Cube cube = cube_make(space);
    double *inputs = NEW_ARRAY(double, confirmation->count *cube.count);
    for (size_t i = 0; i < confirmation->count; i++)
        surface_place(&cube, &runs[confirmation->groups[i].first], inputs + i * cube.count);
    Surface surface;
    bool fitted =
        surface_fit(&surface, cube.count, inputs, softened_means(confirmation), confirmation->count, SURFACE_SMOOTH) &&
        believe_mixture(confirmation, &surface, scatter);
    surface_free(&surface);
    cube_free(&cube);
    return fitted;
}

// SIZE_MAX if there is none.
static size_t find_leader(const Confirmation *confirmation, bool repeatable) {
    size_t leader = SIZE_MAX;
    for (size_t i = 0; i < confirmation->count; i++)
        if (is_eligible(&confirmation->groups[i]) && (!repeatable || confirmation->groups[i].repeatable) &&
            (leader == SIZE_MAX || confirmation->means[i] < confirmation->means[leader]))
            leader = i;
    return leader;
}

static void find_typical_run(Group *group, double mean, const Evaluation *runs, size_t count) {
    double nearest = INFINITY;
    group->typical = group->first;
    for (size_t i = group->first + 1; i < count; i++)
        if (runs[i].key == runs[group->first].key && runs[i].eligible && fabs(runs[i].loss - mean) < nearest) {
            nearest = fabs(runs[i].loss - mean);
            group->typical = i;
        }
}

// A run that has not finished moves no mean, but it is known how much doubt it will remove.
static void expect_run(Confirmation *confirmation, size_t row) {
    double column[SURFACE_ROWS], total = confirmation->covariances[row][row] + confirmation->noise;
    memcpy(column, confirmation->covariances[row], sizeof column);
    for (size_t i = 0; total > 0 && i < confirmation->count; i++)
        for (size_t k = 0; k < confirmation->count; k++)
            confirmation->covariances[i][k] -= column[i] / total * column[k];
}

Confirmation *confirmation_new(const Space *space, const Evaluation *runs, size_t count) {
    AUTO_FREE Confirmation *confirmation = NEW(Confirmation);
    choose_groups(confirmation, runs, count);
    if (find_leader(confirmation, false) == SIZE_MAX)
        return NULL;
    Scatter scatter = scatter_of(confirmation);
    confirmation->measured = scatter.freedom > 0;
    bool exact = confirmation->measured && scatter.squares == 0;
    if (exact || confirmation->count < FEWEST_MODELLED || !believe_model(confirmation, space, runs, scatter))
        believe_averages(confirmation, scatter);
    size_t leader = find_leader(confirmation, false);
    find_typical_run(&confirmation->groups[leader], confirmation->means[leader], runs, count);
    for (size_t i = 0; i < confirmation->count; i++)
        confirmation->errors[i] = sqrt(fmax(confirmation->covariances[i][i], 0));
    for (size_t i = 0; i < confirmation->count; i++)
        for (size_t left = confirmation->groups[i].running; left > 0; left--)
            expect_run(confirmation, i);
    return TAKE(confirmation);
}

void confirmation_free(Confirmation *confirmation) {
    free(confirmation);
}

bool confirmation_best(const Confirmation *confirmation, Estimate *estimate) {
    size_t leader = find_leader(confirmation, false);
    const Group *group = &confirmation->groups[leader];
    *estimate = (Estimate){group->typical, confirmation->means[leader], confirmation->errors[leader], group->losses};
    return confirmation->measured;
}

// The knowledge gradient: by how much the least mean is expected to fall after a few more runs of a point. Through
// the trend, a point some way off can tell more about the leaders than they do themselves.
static double expected_gain(const Confirmation *confirmation, size_t row, size_t leader) {
    double deviation = sqrt(confirmation->covariances[row][row] + confirmation->noise / LOOK_AHEAD), sum = 0;
    for (int node = -NODES; deviation > 0 && node <= NODES; node++) {
        double z = NODE_REACH * node / NODES, least = INFINITY;
        for (size_t i = 0; i < confirmation->count; i++)
            if (is_eligible(&confirmation->groups[i]))
                least =
                    fmin(least, confirmation->means[i] - confirmation->means[leader] +
                                    z * (confirmation->covariances[row][i] - confirmation->covariances[row][leader]) /
                                        deviation);
        sum -= gsl_ran_ugaussian_pdf(z) * least;
    }
    return sum;
}

static size_t runs_begun(const Confirmation *confirmation, size_t row) {
    return confirmation->groups[row].finished + confirmation->groups[row].running;
}

// Where nothing is to be gained, the first few take turns.
static size_t find_most_telling(const Confirmation *confirmation, size_t leader) {
    Ranked ranked[SURFACE_ROWS];
    size_t count = 0, chosen = leader;
    for (size_t i = 0; i < confirmation->count; i++)
        if (is_eligible(&confirmation->groups[i]) && confirmation->groups[i].repeatable)
            ranked[count++] = (Ranked){confirmation->means[i], (int64_t)i};
    qsort(ranked, count, sizeof *ranked, ranked_compare);
    double most = 0;
    for (size_t rank = 0; rank < count && rank < CANDIDATES; rank++) {
        size_t row = (size_t)ranked[rank].id;
        double gain = expected_gain(confirmation, row, leader);
        if (gain > most ||
            (most == 0 && rank < TURN_TAKERS && runs_begun(confirmation, row) < runs_begun(confirmation, chosen))) {
            chosen = row;
            most = fmax(gain, 0);
        }
    }
    return chosen;
}

bool confirmation_next(Confirmation *confirmation, size_t left, size_t *run) {
    size_t row = find_leader(confirmation, true);
    if (row == SIZE_MAX)
        return false;
    // The winner is to have runs of its own to show.
    if (runs_begun(confirmation, row) + left > WINNER_RUNS)
        row = find_most_telling(confirmation, row);
    confirmation->groups[row].running++;
    expect_run(confirmation, row);
    *run = confirmation->groups[row].first;
    return true;
}
