// What a plan and the shim both know about mounts. The shim cannot include plan.h, which needs JSON.
#pragma once

// In the folder of a plan's files: the emptyDir volumes, which are removed when the attempt ends.
#define PLAN_VOLUMES_FOLDER "volumes"

// Launches hold these numbers.
typedef enum {
    MOUNT_EXISTING,   // the user's, which must be there
    MOUNT_FOLDER,     // the user's, which is made if it is missing
    MOUNT_OWN_FOLDER, // ours: it is made, and opened to the image's user
    MOUNT_OWN_FILE,   // likewise
} MountKind;
