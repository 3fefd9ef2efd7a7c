/* libotf2's errors as ours, and its attribute values as words. */
#ifdef TSW_HAVE_OTF2
#include "io/otf2/library.h"

#include <pthread.h>

static _Thread_local OTF2_ErrorCode first_error;

static OTF2_ErrorCode keep_error(UNUSED void *context, UNUSED const char *file,
                                 UNUSED uint64_t line, UNUSED const char *function,
                                 OTF2_ErrorCode code, UNUSED const char *format,
                                 UNUSED va_list arguments) {
    if (first_error == OTF2_SUCCESS && code > OTF2_SUCCESS)
        first_error = code;
    return code;
}

static void install(void) {
    OTF2_Error_RegisterCallback(keep_error, NULL);
}

void tsw_otf2_quiet(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install);
    first_error = OTF2_SUCCESS;
}

OTF2_ErrorCode tsw_otf2_error(void) {
    return first_error;
}

static bool out_of_memory(void) {
    return first_error == OTF2_ERROR_ENOMEM || first_error == OTF2_ERROR_MEM_FAULT ||
           first_error == OTF2_ERROR_MEM_ALLOC_FAILED;
}

bool tsw_otf2_system_error(void) {
    return out_of_memory() || (first_error >= OTF2_ERROR_E2BIG && first_error <= OTF2_ERROR_EXDEV);
}

tsw_status tsw_otf2_failure(const char *path, const char *doing) {
    if (out_of_memory())
        return TSW_FAIL(TSW_E_MEMORY, "%s: %s: out of memory", path, doing);
    return TSW_FAIL(tsw_otf2_system_error() ? TSW_E_IO : TSW_E_INPUT, "%s: %s: %s", path, doing,
                    OTF2_Error_GetDescription(first_error ? first_error : OTF2_ERROR_INVALID_DATA));
}

static size_t value_bytes(uint64_t type) {
    switch (type) {
    case OTF2_TYPE_UINT8:
    case OTF2_TYPE_INT8:
        return sizeof(uint8_t);
    case OTF2_TYPE_UINT16:
    case OTF2_TYPE_INT16:
        return sizeof(uint16_t);
    case OTF2_TYPE_NONE:
    case OTF2_TYPE_UINT64:
    case OTF2_TYPE_INT64:
    case OTF2_TYPE_DOUBLE:
    case OTF2_TYPE_LOCATION:
        return sizeof(uint64_t);
    default:
        return sizeof(uint32_t);
    }
}

uint64_t tsw_otf2_value_to_word(OTF2_AttributeValue value, const uint64_t *word) {
    const size_t bytes = value_bytes(word[-1]);
    if (bytes == 1)
        return value.uint8;
    if (bytes == 2)
        return value.uint16;
    return bytes == 4 ? value.uint32 : value.uint64;
}

OTF2_AttributeValue tsw_otf2_word_to_value(const uint64_t *word) {
    const size_t bytes = value_bytes(word[-1]);
    OTF2_AttributeValue value = {.uint64 = *word};
    if (bytes == 1)
        value.uint8 = (uint8_t)*word;
    else if (bytes == 2)
        value.uint16 = (uint16_t)*word;
    else if (bytes == 4)
        value.uint32 = (uint32_t)*word;
    return value;
}
#endif
