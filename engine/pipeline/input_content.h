/* What a file holds, judged by its first bytes, and what to tell a user whose file is no log. */
#ifndef TSW_ENGINE_PIPELINE_INPUT_CONTENT_H
#define TSW_ENGINE_PIPELINE_INPUT_CONTENT_H

#include "engine/pipeline/input_list.h"
#include "io/file/reader.h"

/* An integer, so that ranks can pool what each has seen. It is one of these, or stands for a log of
 * some reader or for some compression other than gzip. */
typedef int64_t tsw_content;
enum {
    TSW_CONTENT_OTHER = 1, /* 0 is for a file that another rank looks at */
    TSW_CONTENT_EMPTY,
    TSW_CONTENT_ZEROED,
    TSW_CONTENT_UNREADABLE, /* only in a folder; a file that is named outright is a failure */
    TSW_CONTENT_TAR,
    TSW_CONTENT_HDF5
};

tsw_status tsw_content_of(const tsw_candidate *file, tsw_content *content);

/* NULL unless it is a log. */
const tsw_reader *tsw_content_reader(tsw_content content);
bool tsw_content_is_compressed(tsw_content content);

/* Fails, saying why this file is no log and what to do. */
tsw_status tsw_content_refuse(const char *path, tsw_content content);

/* Why a Legion log is so often empty, and what to do. */
extern const char tsw_empty_log_advice[];

#endif
