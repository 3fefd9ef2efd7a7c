/* The lock around libhdf5, its errors and its types. */
#include "io/hdf5/library.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int depth;

/* The host's error printer, put back when the lock is released. */
static H5E_auto2_t host_printer;
static void *host_printer_data;

tsw_h5_lock tsw_h5_lock_take(void) {
    if (depth++ == 0) {
        pthread_mutex_lock(&library_lock);
        H5Eget_auto2(H5E_DEFAULT, &host_printer, &host_printer_data);
        H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    }
    return true;
}

void tsw_h5_lock_release(const tsw_h5_lock *held) {
    if (*held && --depth == 0) {
        H5Eset_auto2(H5E_DEFAULT, host_printer, host_printer_data);
        pthread_mutex_unlock(&library_lock);
    }
}

void tsw_h5_release(tsw_h5 *id) {
    if (*id > 0) {
        TSW_H5_LOCK;
        H5Idec_ref(*id);
    }
    *id = 0;
}

static herr_t keep_innermost(unsigned index, const H5E_error2_t *error, void *context) {
    tsw_h5_reason *reason = context;
    if (index == 0 && error->desc)
        snprintf(reason->text, sizeof reason->text, "%s", error->desc);
    return 0;
}

static void stop_printing(void) {
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

tsw_h5_reason tsw_h5_why(void) {
    /* libhdf5 1.10 loses a block when a checksum fails, and then prints "infinite loop closing
     * library" as the process exits. This handler runs just before its own. */
    static bool registered;
    registered = registered || atexit(stop_printing) == 0;
    tsw_h5_reason reason = {"libhdf5 gives no reason"};
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &reason);
    return reason;
}

hid_t tsw_h5_number_type(tsw_type type) {
    switch (type) {
    case TSW_TYPE_U8:
        return H5T_NATIVE_UINT8;
    case TSW_TYPE_U16:
        return H5T_NATIVE_UINT16;
    case TSW_TYPE_I32:
        return H5T_NATIVE_INT32;
    case TSW_TYPE_U64:
        return H5T_NATIVE_UINT64;
    case TSW_TYPE_F64:
        return H5T_NATIVE_DOUBLE;
    default:
        return H5T_NATIVE_INT64;
    }
}

tsw_h5 tsw_h5_text_type(size_t width) {
    tsw_h5 type = H5Tcopy(H5T_C_S1);
    if (H5Tset_size(type, width) < 0 || H5Tset_cset(type, H5T_CSET_UTF8) < 0 ||
        (width != H5T_VARIABLE && H5Tset_strpad(type, H5T_STR_NULLPAD) < 0)) {
        tsw_h5_release(&type);
        return H5I_INVALID_HID;
    }
    return type;
}
