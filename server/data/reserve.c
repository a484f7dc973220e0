#include "server/data/reserve.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

enum { MOST_BYTES = 4 << 20, SHARE_OF_DISK = 16, AMPLE = 4 };

static char *path_of(const Config *config) {
    return text_format("%s/reserve", config->data_folder);
}

void reserve_keep(const Config *config) {
    struct statvfs disk;
    if (statvfs(config->data_folder, &disk) != 0)
        return;
    uint64_t size = MIN(MOST_BYTES, disk.f_blocks * disk.f_frsize / SHARE_OF_DISK);
    AUTO_FREE char *path = path_of(config);
    AUTO_CLOSE int file =
        disk.f_bavail * disk.f_frsize > AMPLE * size ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;
    if (file >= 0 && posix_fallocate(file, 0, (off_t)size) != 0)
        unlink(path);
}

void reserve_release(const Config *config) {
    AUTO_FREE char *path = path_of(config);
    unlink(path);
}
