// The one lifecycle of a trial: it is pending, has an attempt, and then finishes or is pending again. An attempt is a
// job on a runner (jobs.h) or a hand-out to an outside worker (handouts.h, remote_jobs.h); nothing else tells them
// apart.
#pragma once

#include "server/controller/core/trial.h"
#include "server/controller/trials/judgement.h"

#define TIME_TO_OBEY (3 * SECOND) // for a trial that was answered "stop" to save its work and exit

typedef struct Attempt Attempt;

typedef struct {
    // Acts on the trial's `stop`. May end the attempt, and may be repeated.
    void (*stop)(Attempt *attempt);
    // Optional. Lets go of what it holds; the attempt is then freed.
    void (*release)(Attempt *attempt);
    bool leased; // it ends when its worker is silent for too long; see handouts.h
} AttemptType;

// A kind of attempt allocates a struct that begins with this.
struct Attempt {
    const AttemptType *type;
    Trial *trial;
    AttemptRow row;
    LoopTimer *timer; // for its type to use
};

// These take the attempt. A new one has its type, its trial and its type's part of the row, and is stored here.
void attempt_begin(Attempt *attempt);
void attempt_adopt(Attempt *attempt);
void attempt_save(Attempt *attempt);
// It runs, since `time` if that is not 0.
void attempt_note_running(Attempt *attempt, Micros time);
// It did not run after all, though it may have been shown as running.
void attempt_note_blocked(Attempt *attempt);
// Takes "host" and "git" from `source`, which may be NULL. True if either is news; the caller saves the attempt.
bool attempt_note_provenance(Attempt *attempt, const json_t *source);

// Records the end at `time`, or now if that is 0, and takes the judgement's fields. `hint` is as in AttemptEnd.
// Returns false, the trial being freed or left pending, unless another attempt is due, which the caller sees to.
bool attempt_close(Attempt *attempt, Judgement judgement, Micros time, const char *hint);
// Undoes an attempt that never ran. The trial is pending again, saying `why`.
void attempt_cancel(Attempt *attempt, const char *why);
// Frees the trial's attempt, if it has one, and changes nothing stored.
void attempt_unload(Trial *trial);

// Stops the trial, at once or through its attempt, so it may be freed. A stronger reason replaces a weaker one.
void trial_stop(Trial *trial, Stop stop, const char *message);
// The same for an early stop. A trial that waits for the answer to a report gets a moment to obey by itself.
void trial_stop_early(Trial *trial, const char *message);
// Brings the cost in the trial's row up to now, without saving it, and returns it.
double trial_update_cost(Trial *trial);
