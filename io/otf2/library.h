/* What definitions.c and the export share about libotf2: its errors, and its types as words. */
#ifndef TSW_IO_OTF2_LIBRARY_H
#define TSW_IO_OTF2_LIBRARY_H

#include "io/otf2/records.h"

/* Old traces hold kinds of records that libotf2 advises new programs against. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#include <otf2/otf2.h>

#define UNUSED __attribute__((unused)) /* callbacks are told more than they need */

/* Makes libotf2 keep its errors instead of printing them, and forgets this thread's last one. */
void tsw_otf2_quiet(void);
/* The first error in this thread since then, which is the cause of the later ones. */
OTF2_ErrorCode tsw_otf2_error(void);
/* Whether that error is the fault of the machine, and not of the data. */
bool tsw_otf2_system_error(void);
/* Turns it into a failure: "PATH: DOING: cause". */
tsw_status tsw_otf2_failure(const char *path, const char *doing);

// clang-format off
#define TSW_AS_REFERENCE_TYPE(name) typedef OTF2_##name##Ref tsw_field_##name;
TSW_OTF2_REFERENCES(TSW_AS_REFERENCE_TYPE)
// clang-format on
typedef uint8_t tsw_field_U8, tsw_field_Type;
typedef uint32_t tsw_field_U32;
typedef uint64_t tsw_field_U64;
typedef int64_t tsw_field_I64;
typedef OTF2_AttributeValue tsw_field_Value;

/* A value's bits, zero-extended. `word` is its place in a record, which is right after its type. */
uint64_t tsw_otf2_value_to_word(OTF2_AttributeValue value, const uint64_t *word);
OTF2_AttributeValue tsw_otf2_word_to_value(const uint64_t *word);

#endif
