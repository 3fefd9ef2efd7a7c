/* The labels and words of results_findings.h. */
#include "io/model/results_findings.h"

#include <stddef.h>

TSW_DEFINE_ENUM(finding_kind, TSW_FINDING_KINDS)
TSW_DEFINE_ENUM(unfinished_state, TSW_UNFINISHED_STATES)

const char *tsw_node_word(tsw_format format) {
    static const char *const words[] = {
        [TSW_FORMAT_LEGION] = "node", [TSW_FORMAT_OTF2] = "rank", [TSW_FORMAT_MASSIF] = "process"};
    return words[format];
}
