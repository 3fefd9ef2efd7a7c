/* The messages of a stored OTF2 run. The analysis keeps only those that were waited for, so they
 * are paired again from the events. */
#ifndef TSW_IO_EXPORT_PERFETTO_OTF2_MESSAGES_H
#define TSW_IO_EXPORT_PERFETTO_OTF2_MESSAGES_H

#include "io/model/model.h"

typedef struct {
    int32_t track;
    int64_t ns;
} tsw_message_end;

typedef tsw_status (*tsw_message_visitor)(void *context, tsw_message_end sent,
                                          tsw_message_end received);

/* Visits each message of which both ends are logged. Does nothing for other formats. */
tsw_status tsw_visit_otf2_messages(const tsw_model *model, tsw_message_visitor visit,
                                   void *context);

#endif
