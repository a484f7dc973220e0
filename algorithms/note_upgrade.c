// Data format 1 stored notes as raw structs, in the machine's byte order. This file alone knows their layouts.
#include "algorithms/note.h"
#include "base/text.h"

static const size_t HEADER = 2 * sizeof(uint32_t);

static double read_word(const char *bytes, size_t index) {
    uint32_t word;
    memcpy(&word, bytes + index * sizeof word, sizeof word);
    return word;
}

// Two words, then floats.
static void upgrade_fit(const char *bytes, size_t size, Proposal *upgraded) {
    size_t count = (size - HEADER) / sizeof(float);
    double *note = note_new(upgraded, NOTE_FIT, 2 + count);
    note[0] = read_word(bytes, 0);
    note[1] = read_word(bytes, 1);
    for (size_t i = 0; i < count; i++) {
        float value;
        memcpy(&value, bytes + HEADER + i * sizeof value, sizeof value);
        note[2 + i] = isfinite(value) ? value : NOTE_BLANK;
    }
}

// A tag and the run as words, then doubles.
static void upgrade_draw(const char *bytes, size_t size, Proposal *upgraded) {
    size_t count = (size - HEADER) / sizeof(double);
    double *note = note_new(upgraded, NOTE_DRAW, 1 + count);
    note[0] = read_word(bytes, 1);
    memcpy(note + 1, bytes + HEADER, count * sizeof(double));
    for (size_t i = 1; i <= count; i++)
        note[i] = isfinite(note[i]) ? note[i] : 0.5;
}

double *search_upgrade_note(const SearchProblem *problem, const void *bytes, size_t size, size_t *count) {
    const char *algorithm = problem->algorithm;
    bool fits = text_equal(algorithm, "auto") || text_equal(algorithm, "bayesianoptimization");
    Proposal upgraded = {0};
    if (size == 1 && fits)
        note_new(&upgraded, NOTE_PROBE, 0);
    else if (size == 1)
        *note_new(&upgraded, NOTE_SEQUENCE, 1) = 0;
    else if (size == sizeof(uint32_t))
        *note_new(&upgraded, text_equal(algorithm, "pbt") ? NOTE_MEMBER : NOTE_BRACKET, 1) = read_word(bytes, 0);
    else if (size >= HEADER && fits)
        upgrade_fit(bytes, size, &upgraded);
    else if (size >= HEADER)
        upgrade_draw(bytes, size, &upgraded);
    *count = upgraded.note_count;
    return upgraded.note;
}
