/* Reads a file in order, inflating its gzip members and hashing its bytes as they pass. */
#include "io/file/file.h"

#include "kernels/base/memory.h"
#include "kernels/base/parallel.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    LOCAL_READ_BYTES = 128 << 10, /* still in the cache when it is inflated */
    REMOTE_READ_BYTES = 4 << 20,  /* a whole stripe, or several, of a parallel file system */
    HEADER_BYTES = 64 << 10       /* ISA-L needs a member's header, with its name, in one piece */
};

/* Page faults are slow on these, and so are small reads. */
static bool is_remote(const tsw_file *file) {
    static const uint32_t kinds[] = {
        0x0bd00bd0 /* Lustre */, 0x47504653 /* GPFS */,  0x6969 /* NFS */, 0x19830326 /* BeeGFS */,
        0x00c36400 /* Ceph */,   0xaad7aaea /* PanFS */, 0x65735546 /* FUSE */};
    struct statfs about;
    if (fstatfs(file->fd, &about) != 0)
        return false;
    for (size_t i = 0; i < TSW_COUNT(kinds); i++)
        if ((uint32_t)about.f_type == kinds[i])
            return true;
    return false;
}

/* The state needs more alignment than the allocator gives. */
static XXH3_state_t *hash_of(const tsw_file *file) {
    return (XXH3_state_t *)((char *)file->hash + -(uintptr_t)file->hash % _Alignof(XXH3_state_t));
}

static bool starts_member(const void *data, size_t size) {
    return size >= 2 && memcmp(data, "\x1f\x8b", 2) == 0;
}

static tsw_status cannot_read(const tsw_file *file) {
    return TSW_FAIL(TSW_E_IO, "%s: cannot read: %m; check the path and its permissions",
                    file->path);
}

tsw_status tsw_file_open(tsw_file *file, const char *path) {
    *file = (tsw_file){.path = path, .fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    file->open = file->fd >= 0;
    struct stat about;
    if (!file->open || fstat(file->fd, &about) != 0)
        return cannot_read(file);
    char magic[2];
    const ssize_t got = pread(file->fd, magic, sizeof magic, 0);
    if (got < 0)
        return cannot_read(file);
    file->size = (size_t)about.st_size;
    file->gzip = starts_member(magic, (size_t)got);
    file->hash = tsw_alloc(1, sizeof(XXH3_state_t) + _Alignof(XXH3_state_t));
    if (!file->hash)
        return TSW_E_MEMORY;
    XXH3_64bits_reset(hash_of(file));
    file->report.xxh3 = XXH3_64bits_digest(hash_of(file));
    if (!file->gzip)
        return TSW_OK;
    file->packed_bytes = is_remote(file) ? REMOTE_READ_BYTES : LOCAL_READ_BYTES;
    file->packed = tsw_realloc(NULL, file->packed_bytes, 1);
    file->unread.data = file->packed;
    file->inflater = tsw_inflater_new();
    return file->packed && file->inflater ? TSW_OK : TSW_E_MEMORY;
}

void tsw_file_release(tsw_file *file) {
    if (file->open)
        close(file->fd);
    tsw_free(file->hash);
    tsw_free(file->packed);
    tsw_free(file->inflater);
    *file = (tsw_file){0};
}

const char *tsw_file_map(const tsw_file *file, tsw_access access) {
    if (file->gzip || file->size == 0 || access == TSW_ACCESS_READ ||
        (access == TSW_ACCESS_AUTO && is_remote(file)))
        return NULL;
    const char *data = mmap(NULL, file->size, PROT_READ, MAP_PRIVATE, file->fd, 0);
    return data == MAP_FAILED ? NULL : data;
}

void tsw_file_pass(tsw_file *file, const char *data, size_t size) {
    XXH3_64bits_update(hash_of(file), data, size);
    file->position += size;
    file->report.bytes += file->gzip ? 0 : (int64_t)size;
    if (file->position == file->size)
        file->report.xxh3 = XXH3_64bits_digest(hash_of(file));
}

static tsw_status read_disk(tsw_file *file, char *out, size_t size, size_t *got) {
    *got = size < file->size - file->position ? size : file->size - file->position;
    for (size_t done = 0; done < *got;) {
        const ssize_t more =
            pread(file->fd, out + done, *got - done, (off_t)(file->position + done));
        if (more < 0 && errno != EINTR)
            return cannot_read(file);
        if (more == 0)
            return TSW_FAIL(TSW_E_IO,
                            "%s: it shrank while it was being read, at byte %zu; wait until the "
                            "job that writes it has ended, or analyse a copy",
                            file->path, file->position + done);
        done += more > 0 ? (size_t)more : 0;
    }
    tsw_file_pass(file, out, *got);
    return TSW_OK;
}

static tsw_status refill(tsw_file *file) {
    TSW_TRY(tsw_check_cancel());
    size_t got;
    file->unread.data = memmove(file->packed, file->unread.data, file->unread.size);
    TSW_TRY(read_disk(file, file->packed + file->unread.size,
                      file->packed_bytes - file->unread.size, &got));
    file->unread.size += got;
    return TSW_OK;
}

/* The rest of the file still counts towards its fingerprint. */
static tsw_status stop_at_damage(tsw_file *file) {
    file->report.corrupt = file->ended = true;
    while (file->position < file->size) {
        file->unread.size = 0;
        TSW_TRY(refill(file));
    }
    return TSW_OK;
}

static tsw_status begin_member(tsw_file *file, size_t delivered) {
    if (file->unread.size < HEADER_BYTES && file->position < file->size)
        TSW_TRY(refill(file));
    file->ended = file->unread.size == 0;
    if (file->ended)
        return TSW_OK;
    if (!starts_member(file->unread.data, file->unread.size))
        return stop_at_damage(file);
    if (file->report.members++ == 1)
        file->report.second_member_offset = file->report.bytes + (int64_t)delivered;
    tsw_inflater_reset(file->inflater);
    file->in_member = true;
    return TSW_OK;
}

tsw_status tsw_file_read(tsw_file *file, char *out, size_t size, size_t *got) {
    if (!file->gzip) {
        TSW_TRY(read_disk(file, out, size, got));
        file->ended = file->position == file->size;
        return TSW_OK;
    }
    tsw_view room = {out, size};
    while (room.size > 0 && !file->ended) {
        if (!file->in_member) {
            TSW_TRY(begin_member(file, size - room.size));
            continue;
        }
        if (file->unread.size == 0)
            TSW_TRY(refill(file));
        const size_t before = file->unread.size + room.size;
        const tsw_inflate_state state = tsw_inflate(file->inflater, &file->unread, &room);
        const bool stuck = state == TSW_INFLATE_MORE && file->unread.size + room.size == before;
        file->in_member = state != TSW_INFLATE_END;
        if (state == TSW_INFLATE_INVALID || (stuck && file->unread.size))
            TSW_TRY(stop_at_damage(file));
        else if (stuck)
            file->report.cut = file->ended = true;
    }
    *got = size - room.size;
    file->report.bytes += (int64_t)*got;
    return TSW_OK;
}
