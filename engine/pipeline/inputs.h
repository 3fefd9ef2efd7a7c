/* Decides from their content which of the files named are logs, and who reads them. */
#ifndef TSW_ENGINE_PIPELINE_INPUTS_H
#define TSW_ENGINE_PIPELINE_INPUTS_H

#include "engine/pipeline/input_content.h"

/* A zeroed one is empty. */
typedef struct {
    const tsw_reader *reader;
    TSW_VEC(tsw_input) logs; /* as tsw_reader.load wants them; never empty */
    tsw_input_list list;     /* owns the paths */
} tsw_inputs;

/* Collective. */
tsw_status tsw_inputs_find(tsw_job *job, const char *const *paths, size_t count,
                           tsw_inputs *inputs);
void tsw_inputs_release(tsw_inputs *inputs);

#endif
