/* Failure reporting. A fallible function returns a status; the message that goes with it is kept
 * per thread, like errno, and tsw_parallel_for carries it back to the calling thread. */
#ifndef TSW_KERNELS_BASE_STATUS_H
#define TSW_KERNELS_BASE_STATUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    TSW_OK,
    TSW_E_USAGE,  /* a wrong option or argument */
    TSW_E_EXISTS, /* the output is there already */
    TSW_E_INPUT,  /* unusable or damaged input */
    TSW_E_IO,
    TSW_E_MEMORY,
    TSW_E_CANCELLED
} tsw_status;

enum { TSW_MESSAGE_BYTES = 2048 };

#define TSW_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define TSW_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Sets this thread's message. It names the file, the place, the cause and the way out. The
 * arguments may include tsw_message(), to add context to an earlier failure. */
void tsw_message_set(const char *format, ...) TSW_PRINTF(1);
const char *tsw_message(void);

/* return TSW_FAIL(TSW_E_IO, "%s: ...", path); */
#define TSW_FAIL(status, ...) (tsw_message_set(__VA_ARGS__), (status))

/* Returns early on failure. Hold resources in TSW_OWNED or TSW_SCOPED variables, so that this
 * releases them. */
#define TSW_TRY(call)                    \
    do {                                 \
        const tsw_status tried = (call); \
        if (tried != TSW_OK)             \
            return tried;                \
    } while (0)

/* TSW_SCOPED(tsw_bytes) text = {0}; calls tsw_bytes_release(&text) when the scope ends. */
#define TSW_SCOPED(type) __attribute__((cleanup(type##_release))) type

#endif
