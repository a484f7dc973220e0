// A Racetrack job.yaml. The client reads the secret files, stores them as Secrets and names those in two labels.
#pragma once

typedef struct {
    const char *file_field; // of the manifest
    const char *label;      // whose value is the Secret's name
    const char *stage;
} RacetrackSecret;

enum { RACETRACK_BUILD, RACETRACK_RUNTIME, RACETRACK_STAGES };

extern const RacetrackSecret RACETRACK_SECRETS[RACETRACK_STAGES];
