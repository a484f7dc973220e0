// A layer's input is the sum of embeddings: of its own position, and of the choices made for the layer before.
// Each choice has one output row, whose product with the hidden state is its logit.
#include "algorithms/samplers/policy.h"

#include <gsl/gsl_cblas.h>
#include <string.h>

#include "base/memory.h"

// Scales the logits, so that Katib's small learning rate moves the policy within dozens of trials, not thousands.
static const double OUTPUT_GAIN = 12;

enum { INPUT_GATE, FORGET_GATE, OUTPUT_GATE, CANDIDATE, GATES };

// The parts of the weights, or of their gradient. Choices are numbered with the operations first, then the layers that
// a skip may come from.
typedef struct {
    double *cell;       // GATES × hidden rows over the input and the previous hidden state
    double *positions;  // a row per layer
    double *embeddings; // a row per choice
    double *outputs;    // a row per choice
} Parts;

typedef struct {
    double *input; // followed by the previous hidden state
    double *gates, *memory, *hidden;
    double *logits, *chances; // by choice
} Step;

static size_t choice_count(const PolicyShape *shape) {
    return shape->operations + shape->layers;
}

static Parts parts_of(const PolicyShape *shape, double *block) {
    size_t n = shape->hidden;
    double *positions = block + GATES * n * 2 * n, *embeddings = positions + shape->layers * n;
    return (Parts){block, positions, embeddings, embeddings + choice_count(shape) * n};
}

static size_t step_size(const PolicyShape *shape) {
    return (GATES + 4) * shape->hidden + 2 * choice_count(shape);
}

// Layer -1 is all zeros.
static Step step_of(const Policy *policy, ptrdiff_t layer) {
    size_t n = policy->shape.hidden;
    double *input = policy->trace + (layer + 1) * step_size(&policy->shape), *memory = input + (2 + GATES) * n;
    return (Step){input,      input + 2 * n,  memory,
                  memory + n, memory + 2 * n, memory + 2 * n + choice_count(&policy->shape)};
}

static size_t layer_start(size_t layer) {
    return layer * (layer + 1) / 2;
}

// 1 if the architecture makes that choice at that layer, otherwise 0.
static double is_chosen(const PolicyShape *shape, const double *architecture, size_t layer, size_t choice) {
    const double *row = architecture + layer_start(layer);
    return choice < shape->operations ? row[0] == choice : row[1 + choice - shape->operations];
}

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

// The outputs start at 0, so the first architectures are uniform.
Policy policy_make(PolicyShape shape, Rng *rng) {
    size_t n = shape.hidden, count = (GATES * 2 * n + shape.layers + 2 * choice_count(&shape)) * n;
    Policy policy = {shape, count, NEW_ARRAY(double, count), NEW_ARRAY(double, count),
                     NEW_ARRAY(double, (shape.layers + 1) * step_size(&shape))};
    Parts parts = parts_of(&shape, policy.weights);
    // Strong position embeddings let the layers be told apart from the start.
    for (double *weight = parts.cell; weight < parts.outputs; weight++)
        *weight = rng_normal(rng) * (weight < parts.positions ? 1 / sqrt(n) : weight < parts.embeddings ? 2 : 0.2);
    return policy;
}

void policy_free(Policy *policy) {
    free(policy->weights);
    free(policy->gradient);
    free(policy->trace);
}

// Reads the architecture's earlier layers, and leaves this layer's chances in its step.
static Step forward(const Policy *policy, const double *architecture, size_t layer) {
    const PolicyShape *shape = &policy->shape;
    size_t n = shape->hidden, choices = shape->operations + layer;
    Parts parts = parts_of(shape, policy->weights);
    Step step = step_of(policy, layer), before = step_of(policy, (ptrdiff_t)layer - 1);
    memcpy(step.input, parts.positions + layer * n, n * sizeof(double));
    memcpy(step.input + n, before.hidden, n * sizeof(double));
    for (size_t choice = 0; layer > 0 && choice < choices - 1; choice++)
        if (is_chosen(shape, architecture, layer - 1, choice) != 0)
            cblas_daxpy(n, 1, parts.embeddings + choice * n, 1, step.input, 1);

    cblas_dgemv(CblasRowMajor, CblasNoTrans, GATES * n, 2 * n, 1, parts.cell, 2 * n, step.input, 1, 0, step.gates, 1);
    for (size_t i = 0; i < GATES * n; i++)
        step.gates[i] = i < CANDIDATE * n ? sigmoid(step.gates[i]) : 2 * sigmoid(2 * step.gates[i]) - 1;
    for (size_t i = 0; i < n; i++) {
        const double *gate = step.gates + i;
        step.memory[i] = gate[FORGET_GATE * n] * before.memory[i] + gate[INPUT_GATE * n] * gate[CANDIDATE * n];
        step.hidden[i] = gate[OUTPUT_GATE * n] * tanh(step.memory[i]);
    }

    cblas_dgemv(CblasRowMajor, CblasNoTrans, choices, n, OUTPUT_GAIN / shape->temperature, parts.outputs, n,
                step.hidden, 1, 0, step.logits, 1);
    double most = -INFINITY, total = 0;
    for (size_t i = 0; i < choices; i++) {
        if (shape->tanh_constant > 0)
            step.logits[i] = shape->tanh_constant * tanh(step.logits[i]);
        most = i < shape->operations ? fmax(most, step.logits[i]) : most;
    }
    for (size_t i = 0; i < shape->operations; i++)
        total += exp(step.logits[i] - most);
    // A bit's two logits are l and -l, which gives it the same range of odds as two operations have.
    for (size_t i = 0; i < choices; i++)
        step.chances[i] = i < shape->operations ? exp(step.logits[i] - most) / total : sigmoid(2 * step.logits[i]);
    return step;
}

void policy_sample(Policy *policy, Rng *rng, double *architecture) {
    size_t operations = policy->shape.operations;
    for (size_t layer = 0; layer < policy->shape.layers; layer++) {
        const double *chances = forward(policy, architecture, layer).chances;
        double *row = architecture + layer_start(layer);
        row[0] = rng_pick(rng, chances, operations, 1);
        for (size_t from = 0; from < layer; from++)
            row[1 + from] = rng_uniform(rng) < chances[operations + from];
    }
}

static double safe_log(double x) {
    return log(fmax(x, 1e-300));
}

// Returns the layer's part of the objective, and fills its derivative by each logit. `skip_slope` is the objective's
// derivative by the chance of any one skip.
static double judge_layer(const Policy *policy, const double *architecture, size_t layer, double advantage,
                          double skip_slope, double *slopes) {
    const PolicyShape *shape = &policy->shape;
    const double *chances = step_of(policy, layer).chances;
    double entropy = 0, value = 0;
    for (size_t i = 0; i < shape->operations; i++)
        entropy -= chances[i] * safe_log(chances[i]);
    for (size_t i = 0; i < shape->operations + layer; i++) {
        double chosen = is_chosen(shape, architecture, layer, i), p = chances[i], log_p = safe_log(p);
        value += (advantage * chosen - shape->entropy_weight * p) * log_p;
        if (i < shape->operations) {
            slopes[i] = advantage * (chosen - p) - shape->entropy_weight * p * (log_p + entropy);
            continue;
        }
        double log_q = safe_log(1 - p);
        value += (advantage * (1 - chosen) - shape->entropy_weight * (1 - p)) * log_q;
        slopes[i] =
            2 * (advantage * (chosen - p) + p * (1 - p) * (skip_slope - shape->entropy_weight * (log_p - log_q)));
    }
    return value;
}

// `hidden` and `memory` come in as the derivatives by this layer's state, and leave as those by the previous layer's.
static void backward(Policy *policy, const double *architecture, size_t layer, double *slopes, double *hidden,
                     double *memory) {
    const PolicyShape *shape = &policy->shape;
    size_t n = shape->hidden, choices = shape->operations + layer;
    Parts parts = parts_of(shape, policy->weights), gradient = parts_of(shape, policy->gradient);
    Step step = step_of(policy, layer), before = step_of(policy, (ptrdiff_t)layer - 1);
    for (size_t i = 0; i < choices; i++) {
        double bound = shape->tanh_constant;
        slopes[i] *=
            OUTPUT_GAIN / shape->temperature * (bound > 0 ? bound - step.logits[i] * step.logits[i] / bound : 1);
    }
    cblas_dger(CblasRowMajor, choices, n, 1, slopes, 1, step.hidden, 1, gradient.outputs, n);
    cblas_dgemv(CblasRowMajor, CblasTrans, choices, n, 1, parts.outputs, n, slopes, 1, 1, hidden, 1);

    AUTO_FREE double *gates = NEW_ARRAY(double, (GATES + 2) * n);
    double *input = gates + GATES * n;
    for (size_t i = 0; i < n; i++) {
        double in = step.gates[INPUT_GATE * n + i], forget = step.gates[FORGET_GATE * n + i];
        double out = step.gates[OUTPUT_GATE * n + i], candidate = step.gates[CANDIDATE * n + i];
        double shown = tanh(step.memory[i]);
        memory[i] += hidden[i] * out * (1 - shown * shown);
        gates[INPUT_GATE * n + i] = memory[i] * candidate * in * (1 - in);
        gates[FORGET_GATE * n + i] = memory[i] * before.memory[i] * forget * (1 - forget);
        gates[OUTPUT_GATE * n + i] = hidden[i] * shown * out * (1 - out);
        gates[CANDIDATE * n + i] = memory[i] * in * (1 - candidate * candidate);
        memory[i] *= forget;
    }
    cblas_dger(CblasRowMajor, GATES * n, 2 * n, 1, gates, 1, step.input, 1, gradient.cell, 2 * n);
    cblas_dgemv(CblasRowMajor, CblasTrans, GATES * n, 2 * n, 1, parts.cell, 2 * n, gates, 1, 0, input, 1);
    memcpy(hidden, input + n, n * sizeof(double));
    memcpy(gradient.positions + layer * n, input, n * sizeof(double));
    for (size_t choice = 0; layer > 0 && choice < choices - 1; choice++)
        if (is_chosen(shape, architecture, layer - 1, choice) != 0)
            cblas_daxpy(n, 1, input, 1, gradient.embeddings + choice * n, 1);
}

double policy_gradient(Policy *policy, const double *architecture, double advantage) {
    const PolicyShape *shape = &policy->shape;
    double skips = fmax(1, layer_start(shape->layers) - shape->layers), share = 0;
    for (size_t layer = 0; layer < shape->layers; layer++)
        share += cblas_dasum(layer, forward(policy, architecture, layer).chances + shape->operations, 1) / skips;

    // The penalty is the divergence of the overall share from the target, which leaves each single skip free.
    double target = fmin(shape->skip_target, 0.999);
    double on = safe_log(share) - log(target), off = safe_log(1 - share) - log(1 - target);
    double value = -shape->skip_weight * (share * on + (1 - share) * off);
    double skip_slope = -shape->skip_weight * (on - off) / skips;

    memset(policy->gradient, 0, policy->count * sizeof(double));
    AUTO_FREE double *hidden = NEW_ARRAY(double, 2 * shape->hidden + choice_count(shape));
    double *memory = hidden + shape->hidden, *slopes = memory + shape->hidden;
    for (size_t layer = shape->layers; layer-- > 0;) {
        value += judge_layer(policy, architecture, layer, advantage, skip_slope, slopes);
        backward(policy, architecture, layer, slopes, hidden, memory);
    }
    return value;
}
