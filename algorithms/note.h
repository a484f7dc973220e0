// What a sampler keeps with a trial: a list of finite numbers, the first of which is its kind. An edit may change the
// algorithm or the space, so a sampler finds other notes than its own, and ignores them.
#pragma once

#include "algorithms/history.h"

// These numbers are stored. After the kind come:
typedef enum {
    NOTE_SEQUENCE = 1, // how many of the Sobol sequence's points were skipped, as not allowed
    NOTE_PROBE = 2,    // nothing: the point is a survey's probe
    NOTE_FIT = 3,      // the results seen, the fits so far, and the shapes of the global model
    NOTE_BRACKET = 4,  // Hyperband's bracket
    NOTE_MEMBER = 5,   // PBT's member
    NOTE_DRAW = 6,     // CMA-ES's run, and the Gaussian's point before it was rounded
} NoteKind;

#define NOTE_BLANK 1e9 // in a shape that has not been fitted

// Gives the proposal a note, and returns its `count` numbers to fill in.
double *note_new(Proposal *proposal, NoteKind kind, size_t count);
// The numbers of the trial's note, or NULL unless it is of this kind and has `count` of them.
const double *note_read(const History *history, TrialNumber trial, NoteKind kind, size_t count);
// The only number of such a note, if that is from 0 to below `limit`; otherwise -1.
int64_t note_index(const History *history, TrialNumber trial, NoteKind kind, size_t limit);
