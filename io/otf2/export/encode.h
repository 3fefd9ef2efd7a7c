/* One stored record through libotf2's writer for its kind. */
#ifndef TSW_IO_OTF2_EXPORT_ENCODE_H
#define TSW_IO_OTF2_EXPORT_ENCODE_H

#include "io/otf2/library.h"

/* `attributes` is an empty list to work in. */
OTF2_ErrorCode tsw_otf2_encode_event(OTF2_EvtWriter *writer, OTF2_AttributeList *attributes,
                                     const tsw_otf2_event *event);
/* `text` is a string's text. */
OTF2_ErrorCode tsw_otf2_encode_definition(OTF2_GlobalDefWriter *writer,
                                          tsw_otf2_definition_kind kind, const uint64_t *words,
                                          const char *text);

#endif
