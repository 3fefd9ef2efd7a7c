/* How this folder uses libhdf5: one thread at a time, without its error printing, and on a file
 * descriptor of our own. */
#ifndef TSW_IO_HDF5_LIBRARY_H
#define TSW_IO_HDF5_LIBRARY_H

#include "kernels/table/table.h"

#include <hdf5.h>

/* Put TSW_H5_LOCK in the scope of every call to libhdf5; it nests. Never start a parallel loop
 * under it: the thread could pick up a task that waits for another thread to get the lock. */
typedef bool tsw_h5_lock;
tsw_h5_lock tsw_h5_lock_take(void);
void tsw_h5_lock_release(const tsw_h5_lock *held);
#define TSW_H5_LOCK __attribute__((unused)) TSW_SCOPED(tsw_h5_lock) h5_lock = tsw_h5_lock_take()

/* Any identifier. Zero and failures are safe to release, and releasing needs no lock. */
typedef hid_t tsw_h5;
void tsw_h5_release(tsw_h5 *id);

/* Why the last call failed, in libhdf5's words. Call it before any other call clears that. */
typedef struct {
    char text[160];
} tsw_h5_reason;
tsw_h5_reason tsw_h5_why(void);

/* The HDF5 type for one of the number types, U8 to F64. */
hid_t tsw_h5_number_type(tsw_type type);
/* A new UTF-8 string type of this many bytes, or H5T_VARIABLE. */
tsw_h5 tsw_h5_text_type(size_t width);

/* Bytes that the driver does not write when libhdf5 asks it to. It only notes their place, so that
 * their thread can write them after it has let go of the lock. */
typedef struct {
    const void *data;
    size_t size;
    int64_t offset;
} tsw_h5_deferred;

/* Returns 0 or an errno. It needs no lock. */
int tsw_h5_write_at(int fd, int64_t offset, const void *data, size_t size);

/* An open file. It takes no file locks. A failed write is only noted in `error`, because libhdf5
 * cannot close a file that it could not flush, and then crashes when the process exits. It must not
 * move while it is open. A zeroed one is safe to release; the descriptor stays the caller's. */
typedef struct {
    const char *path; /* for messages */
    int fd;
    int error; /* errno of the first failure */
    uint64_t bytes;
    bool check_heaps; /* set while reading text of variable length */
    tsw_h5_deferred deferred;
    tsw_h5 driver;
    tsw_h5 id;
} tsw_h5_file;

/* Both need the lock, and return whether they worked. */
bool tsw_h5_file_create(tsw_h5_file *file, hid_t creation);
bool tsw_h5_file_open(tsw_h5_file *file);
/* Closes the file and everything in it. */
void tsw_h5_file_release(tsw_h5_file *file);

#endif
