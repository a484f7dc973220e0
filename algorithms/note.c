#include "algorithms/note.h"

double *note_new(Proposal *proposal, NoteKind kind, size_t count) {
    free(proposal->note);
    proposal->note = NEW_ARRAY(double, proposal->note_count = count + 1);
    proposal->note[0] = kind;
    return proposal->note + 1;
}

const double *note_read(const History *history, TrialNumber trial, NoteKind kind, size_t count) {
    const TrialRecord *record = &history->trials.items[trial];
    return record->note_count == count + 1 && record->note[0] == kind ? record->note + 1 : NULL;
}

int64_t note_index(const History *history, TrialNumber trial, NoteKind kind, size_t limit) {
    const double *index = note_read(history, trial, kind, 1);
    return index && *index >= 0 && *index < (double)limit ? (int64_t)*index : -1;
}
