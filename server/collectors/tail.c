#include "server/collectors/tail.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"

void chunk_free(Chunk *chunk) {
    free(chunk->block);
    *chunk = (Chunk){0};
}

static size_t checked_bytes(int64_t offset) {
    return MIN(offset, TAIL_CHECKED_BYTES);
}

static uint64_t change_time(const struct stat *status) {
    return status->st_mtim.tv_sec * (uint64_t)1000000000 + status->st_mtim.tv_nsec;
}

static uint64_t hash_at(int file, int64_t offset, size_t length) {
    char bytes[TAIL_CHECKED_BYTES];
    ssize_t got = pread(file, bytes, length, offset);
    return hash_bytes(bytes, MAX(got, 0));
}

// Without O_NONBLOCK, opening a pipe would hold up the thread.
static int open_regular(const char *path, struct stat *status, Error *error) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0) {
        error_fill_errno(error, "cannot read %s", path);
    } else if (fstat(file, status) != 0 || !S_ISREG(status->st_mode)) {
        error_fill(error, ERROR_INVALID, "", "%s is not a regular file", path);
        close(file);
        return -1;
    }
    return file;
}

// A new writer may well write the same bytes as the earlier one.
static bool foreign_content_is_gone(const Tail *tail, const struct stat *status) {
    return tail->foreign_inode && (status->st_ino != tail->foreign_inode || status->st_size < tail->offset ||
                                   (status->st_size == tail->offset && change_time(status) != tail->foreign_change));
}

// A file whose size changes while we look is judged at the next read, which that change brings about.
static bool is_being_rewritten(const Tail *tail, int file, int64_t size) {
    return size < tail->offset && (size == 0 || hash_at(file, 0, checked_bytes(tail->offset)) == tail->first ||
                                   lseek(file, 0, SEEK_END) != size);
}

// The checked bytes and the new ones come from one read, so that they belong to the same version of the file.
static bool read_checked(const Tail *tail, int file, int64_t size, size_t most, Chunk *chunk) {
    if (size < tail->offset)
        return false;
    size_t checked = checked_bytes(tail->offset), wanted = checked + MIN(most, (size_t)(size - tail->offset));
    chunk->block = memory_resize(chunk->block, wanted + 1, 1);
    ssize_t got = pread(file, chunk->block, wanted, tail->offset - checked);
    if (got < (ssize_t)checked) { // emptied since `size` was taken, which says nothing of what it will hold
        *chunk = (Chunk){.block = chunk->block};
        return true;
    }
    if (checked && hash_bytes(chunk->block, checked) != tail->recent)
        return false;
    chunk->block[got] = '\0';
    chunk->data = chunk->block + checked;
    chunk->length = got - checked;
    chunk->available = (size_t)got < wanted ? (int64_t)chunk->length : size - tail->offset;
    return true;
}

bool tail_read(Tail *tail, const char *path, size_t most, Chunk *chunk, MetricSink *sink) {
    struct stat status;
    Error error;
    AUTO_CLOSE int file = open_regular(path, &status, &error);
    if (file < 0) {
        if (error.code == ERROR_NOT_FOUND) {
            sink_hint(sink, HINT_NOTHING, "%s was never written", path);
            if (tail->foreign_inode)
                *tail = (Tail){0};
        } else if (sink->finishing) {
            sink_problem(sink, "%s", error.message);
        } else {
            sink->wake(sink, SECOND);
        }
        return false;
    }
    if (foreign_content_is_gone(tail, &status))
        *tail = (Tail){0};
    if (!sink->finishing && is_being_rewritten(tail, file, status.st_size))
        return false;
    if (!read_checked(tail, file, status.st_size, most, chunk)) {
        *tail = (Tail){0};
        if (!read_checked(tail, file, status.st_size, most, chunk))
            return false;
    }
    if (!chunk->length)
        sink_hint(sink, HINT_NOTHING, "%s %s", path, tail->offset ? "has nothing new" : "is empty");
    return chunk->length > 0;
}

void tail_advance(Tail *tail, const Chunk *chunk, size_t length) {
    if (!length)
        return;
    size_t checked = checked_bytes(tail->offset + length);
    if (tail->offset < TAIL_CHECKED_BYTES)
        tail->first = hash_bytes(chunk->block, checked);
    tail->recent = hash_bytes(chunk->data + length - checked, checked);
    tail->offset += length;
    tail->foreign_inode = tail->foreign_change = 0;
}

json_t *tail_mark(const char *path) {
    struct stat status;
    AUTO_CLOSE int file = open_regular(path, &status, &(Error){0});
    if (file < 0 || status.st_size == 0)
        return NULL;
    size_t checked = checked_bytes(status.st_size);
    return tail_to_json(&(Tail){.offset = status.st_size,
                                .first = hash_at(file, 0, checked),
                                .recent = hash_at(file, status.st_size - checked, checked),
                                .foreign_inode = status.st_ino,
                                .foreign_change = change_time(&status)});
}

json_t *tail_to_json(const Tail *tail) {
    return json_pack("{sI sI sI sb sI sI}", "offset", (json_int_t)tail->offset, "first", (json_int_t)tail->first,
                     "recent", (json_int_t)tail->recent, "skipping", tail->skipping, "foreignInode",
                     (json_int_t)tail->foreign_inode, "foreignChange", (json_int_t)tail->foreign_change);
}

Tail tail_from_json(const json_t *position) {
    return (Tail){.offset = doc_integer(position, "offset", 0),
                  .first = doc_integer(position, "first", 0),
                  .recent = doc_integer(position, "recent", 0),
                  .skipping = json_is_true(doc_get(position, "skipping")),
                  .foreign_inode = doc_integer(position, "foreignInode", 0),
                  .foreign_change = doc_integer(position, "foreignChange", 0)};
}
