/* The file driver behind tsw_h5_file. The files that it writes are ordinary HDF5 files. */
#include "io/hdf5/library.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    H5FD_t base;
    tsw_h5_file *file;
    haddr_t allocated;
} handle;

static H5FD_t *open_handle(const char *name, unsigned flags, hid_t access, haddr_t limit) {
    (void)name, (void)flags, (void)limit;
    tsw_h5_file *const *file = H5Pget_driver_info(access);
    handle *self = file ? calloc(1, sizeof *self) : NULL;
    if (self)
        self->file = *file;
    return (H5FD_t *)self;
}

static herr_t close_handle(H5FD_t *self) {
    free(self);
    return 0;
}

static herr_t list_features(const H5FD_t *self, unsigned long *features) {
    (void)self;
    *features = H5FD_FEAT_AGGREGATE_METADATA | H5FD_FEAT_ACCUMULATE_METADATA |
                H5FD_FEAT_AGGREGATE_SMALLDATA | H5FD_FEAT_DEFAULT_VFD_COMPATIBLE;
    return 0;
}

static haddr_t get_allocated(const H5FD_t *self, H5FD_mem_t type) {
    (void)type;
    return ((const handle *)self)->allocated;
}

static herr_t set_allocated(H5FD_t *self, H5FD_mem_t type, haddr_t end) {
    (void)type;
    ((handle *)self)->allocated = end;
    return 0;
}

static haddr_t get_size(const H5FD_t *self, H5FD_mem_t type) {
    (void)type;
    return ((const handle *)self)->file->bytes;
}

/* Bytes past the end read as zero, as libhdf5 expects. */
static bool read_fully(tsw_h5_file *file, uint64_t offset, size_t size, char *out) {
    while (size > 0 && offset < file->bytes) {
        const ssize_t got = pread(file->fd, out, size, (off_t)offset);
        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0) {
            file->error = got < 0 ? errno : EIO;
            return false;
        }
        out += got;
        offset += (size_t)got;
        size -= (size_t)got;
    }
    memset(out, 0, size);
    return true;
}

/* Text of variable length lives in "global heap collections", the one structure in our files that
 * has no checksum. libhdf5 walks one without bounds, and for ever if a size is zero. No
 * library call checks one: without this, 9 of 100 flipped bits in a heap crashed `verify` inside
 * libhdf5 1.10.8, and with it none did. */
static bool heap_is_sound(tsw_h5_file *file, uint64_t offset, const char *head) {
    enum { HEADER = 16, SIZE_AT = 8, ALIGNMENT = 8, SMALLEST = 4096 };
    uint64_t size;
    memcpy(&size, head + SIZE_AT, sizeof size);
    if (size < SMALLEST || offset > file->bytes || size > file->bytes - offset)
        return false;
    char *heap = malloc(size);
    bool sound = heap && read_fully(file, offset, size, heap);
    uint8_t seen[(UINT16_MAX + 1) / 8] = {0};
    for (uint64_t at = HEADER; sound && at + HEADER <= size;) {
        uint16_t index;
        uint64_t length;
        memcpy(&index, heap + at, sizeof index);
        memcpy(&length, heap + at + SIZE_AT, sizeof length);
        if (index == 0) { /* the free space, which comes last */
            sound = length == size - at;
            break;
        }
        sound = length <= size - at - HEADER && !(seen[index / 8] >> index % 8 & 1);
        seen[index / 8] |= (uint8_t)(1 << index % 8);
        at += HEADER + (length + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    }
    free(heap);
    return sound;
}

static herr_t read_bytes(H5FD_t *self, H5FD_mem_t type, hid_t transfer, haddr_t offset, size_t size,
                         void *out) {
    (void)type, (void)transfer;
    tsw_h5_file *file = ((handle *)self)->file;
    if (!read_fully(file, offset, size, out))
        return -1;
    const bool is_heap = file->check_heaps && size >= 16 && memcmp(out, "GCOL\1", 5) == 0;
    return is_heap && !heap_is_sound(file, offset, out) ? -1 : 0;
}

int tsw_h5_write_at(int fd, int64_t offset, const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        const ssize_t put =
            pwrite(fd, (const char *)data + done, size - done, offset + (off_t)done);
        if (put > 0)
            done += (size_t)put;
        else if (put == 0)
            return EIO;
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

static herr_t write_bytes(H5FD_t *self, H5FD_mem_t type, hid_t transfer, haddr_t offset,
                          size_t size, const void *data) {
    (void)type, (void)transfer;
    tsw_h5_file *file = ((handle *)self)->file;
    if (data == file->deferred.data && size == file->deferred.size)
        file->deferred.offset = (int64_t)offset;
    else if (!file->error)
        file->error = tsw_h5_write_at(file->fd, (int64_t)offset, data, size);
    if (!file->error && offset + size > file->bytes)
        file->bytes = offset + size;
    return 0;
}

static herr_t fit_size(H5FD_t *self, hid_t transfer, hbool_t closing) {
    (void)transfer, (void)closing;
    const haddr_t size = ((handle *)self)->allocated;
    tsw_h5_file *file = ((handle *)self)->file;
    if (!file->error && size != file->bytes && ftruncate(file->fd, (off_t)size) != 0 &&
        errno != EINVAL) /* a device, such as /dev/null */
        file->error = errno;
    if (!file->error)
        file->bytes = size;
    return 0;
}

static const H5FD_class_t driver = {
#ifdef H5FD_CLASS_VERSION
    .version = H5FD_CLASS_VERSION,
    .value = 400, /* from the range that is kept for private use */
#endif
    .name = "tracesweep",
    .maxaddr = INT64_MAX,
    .fc_degree = H5F_CLOSE_STRONG,
    .fapl_size = sizeof(tsw_h5_file *),
    .open = open_handle,
    .close = close_handle,
    .query = list_features,
    .get_eoa = get_allocated,
    .set_eoa = set_allocated,
    .get_eof = get_size,
    .read = read_bytes,
    .write = write_bytes,
    .truncate = fit_size,
    .fl_map = H5FD_FLMAP_DICHOTOMY,
};

static bool use_driver(tsw_h5_file *file, hid_t access) {
    file->driver = H5FDregister(&driver);
    return file->driver >= 0 && H5Pset_driver(access, file->driver, (const void *)&file) >= 0;
}

/* With nothing evicted, nothing is read back, so libhdf5 never meets the hole that a failed write
 * left. */
static bool keep_metadata(hid_t access) {
    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    if (H5Pget_mdc_config(access, &cache) < 0)
        return false;
    cache.evictions_enabled = false;
    cache.incr_mode = H5C_incr__off;
    cache.flash_incr_mode = H5C_flash_incr__off;
    cache.decr_mode = H5C_decr__off;
    return H5Pset_mdc_config(access, &cache) >= 0;
}

/* Closing a list clears the reason for a failure, so carry it over. */
static bool keep_file(tsw_h5_file *file, hid_t id, hid_t access) {
    const hid_t reason = id < 0 ? H5Eget_current_stack() : H5I_INVALID_HID;
    H5Pclose(access);
    if (reason >= 0)
        H5Eset_current_stack(reason);
    file->id = id;
    return id >= 0;
}

bool tsw_h5_file_create(tsw_h5_file *file, hid_t creation) {
    enum { METADATA_BLOCK = 16 << 10 }; /* headers lie together, and are written in few calls */
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    /* The layout of HDF5 1.10 has checksums on its metadata, and stays the same in later builds. */
    const bool ready = use_driver(file, access) && keep_metadata(access) &&
                       H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110) >= 0 &&
                       H5Pset_meta_block_size(access, METADATA_BLOCK) >= 0 &&
                       H5Pset_cache(access, 0, 0, 0, 0) >= 0; /* chunks are written whole */
    return keep_file(file, ready ? H5Fcreate(file->path, H5F_ACC_TRUNC, creation, access) : -1,
                     access);
}

bool tsw_h5_file_open(tsw_h5_file *file) {
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    const bool ready = use_driver(file, access);
    return keep_file(file, ready ? H5Fopen(file->path, H5F_ACC_RDONLY, access) : -1, access);
}

void tsw_h5_file_release(tsw_h5_file *file) {
    if (file->id > 0) {
        TSW_H5_LOCK;
        if (H5Fclose(file->id) < 0 && !file->error)
            file->error = EIO;
    }
    file->id = 0;
    tsw_h5_release(&file->driver);
}
