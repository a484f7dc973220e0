#include "server/runners/shim/output.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

enum { BLOCK_BYTES = 64 << 10, SMALL_READ = 4 << 10, MOST_UNWRITTEN = 16 << 20, MOST_UNSYNCED = 1 << 20 };

// Follows a small read, so that a job which prints line by line does not wake us for each line.
static const Micros PAUSE = MILLISECOND;

int output_open(Outputs *outputs, const Job *job, const char *log, Error *error) {
    AUTO_FREE char *path = job_log_path(job, log);
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600), ends[2];
    if (file < 0 || pipe2(ends, O_CLOEXEC) != 0) {
        error_fill(error, ERROR_SYSTEM, "", "cannot open %s: %s", path, strerror(errno));
        file_close_indirect(&file);
        return -1;
    }
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    array_push(&outputs->list, {log, ends[0], file, {.limit = MOST_UNWRITTEN}});
    return ends[1];
}

// A flood that reached the disk all at once would hold up the service's commits, which wait for the same disk.
static void pace_writeback(Output *output, size_t written) {
    if ((output->unsynced += written) < MOST_UNSYNCED)
        return;
    sync_file_range(output->file, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE);
    output->unsynced = 0;
}

static void write_out(Output *output) {
    Buffer *unwritten = &output->unwritten;
    while (unwritten->length) {
        ssize_t written = write(output->file, unwritten->data, unwritten->length);
        if (written < 0) {
            output->failure = errno;
            return;
        }
        pace_writeback(output, written);
        unwritten->length -= written;
        memmove(unwritten->data, unwritten->data + written, unwritten->length);
    }
    if (!unwritten->overflowed)
        output->failure = 0;
    if (output->pipe < 0) {
        file_close_indirect(&output->file);
        output->file = -1;
    }
}

// Returns how much it read.
static size_t copy_block(Output *output) {
    char block[BLOCK_BYTES];
    ssize_t length = read(output->pipe, block, sizeof block);
    if (length > 0) {
        buffer_append(&output->unwritten, block, length);
    } else if (length == 0) {
        close(output->pipe);
        output->pipe = -1;
    }
    write_out(output);
    return length > 0 ? length : 0;
}

Micros output_add_waits(const Outputs *outputs, Waits *waits) {
    Micros pause = outputs->pause_until - clock_steady(), longest = NEVER;
    array_each (output, &outputs->list) {
        array_push(waits, {pause > 0 ? -1 : output->pipe, POLLIN});
        if (output->unwritten.length)
            longest = SECOND;
    }
    return pause > 0 ? 0 : longest;
}

void output_copy_ready(Outputs *outputs, const struct pollfd *waits) {
    size_t copied = 0;
    array_each (output, &outputs->list)
        if ((waits++)->revents || output->unwritten.length)
            copied += copy_block(output);
    outputs->pause_until = copied && copied < SMALL_READ ? clock_steady() + PAUSE : 0;
}

int output_flush(Outputs *outputs, const char *log) {
    int failure = 0;
    array_each (output, &outputs->list) {
        if (log && !text_equal(output->log, log))
            continue;
        int waiting = 0; // no more than this, as a process may still be writing
        ioctl(output->pipe, FIONREAD, &waiting);
        for (size_t copied = 1; waiting > 0 && copied; waiting -= (int)copied)
            copied = copy_block(output);
        write_out(output);
        failure = failure ?: output->failure;
    }
    return failure;
}
