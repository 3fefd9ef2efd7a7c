/* The message of each thread. */
#include "kernels/base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[TSW_MESSAGE_BYTES];

void tsw_message_set(const char *format, ...) {
    char text[TSW_MESSAGE_BYTES] = ""; /* the arguments may point into `message` */
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(message, text, sizeof message);
}

const char *tsw_message(void) {
    return message;
}
