// ENAS's controller: an LSTM that chooses, layer by layer, an operation and which earlier layers to connect.
// An architecture holds for each layer i the operation's number and then i bits. Not synchronised.
#pragma once

#include "algorithms/rng.h"

typedef struct {
    size_t layers, operations, hidden;
    double temperature;   // divides the logits
    double tanh_constant; // bounds the logits; 0 for no bound
    double entropy_weight;
    double skip_weight, skip_target; // pull the share of connections towards the target
} PolicyShape;

typedef struct {
    PolicyShape shape;
    size_t count; // of the weights
    double *weights, *gradient;
    double *trace; // what the last pass computed
} Policy;

Policy policy_make(PolicyShape shape, Rng *rng);
void policy_free(Policy *policy);

void policy_sample(Policy *policy, Rng *rng, double *architecture);
// Returns advantage × log probability of the architecture, plus the entropy bonus, less the skip penalty, and sets
// `gradient` to the derivative of that.
double policy_gradient(Policy *policy, const double *architecture, double advantage);
