/* What the fuzz targets share. Each targets/NAME.c defines fuzz_input and becomes fuzz_NAME: a
 * libFuzzer program with -DTSW_FUZZ=ON, and otherwise one that replays and blindly mutates files.
 * Refusing an input is fine; a crash, a hang, a leak or a broken promise is a finding. */
#ifndef TSW_TESTS_FUZZ_FUZZ_H
#define TSW_TESTS_FUZZ_FUZZ_H

#include "engine/tracesweep.h"

/* The target, and what it may define to be called once before. */
void fuzz_input(const uint8_t *data, size_t size);
void fuzz_prepare(void);

/* A path in the scratch folder, which is emptied after each input. It lasts until then. */
const char *fuzz_path(const char *name);
/* Writes a file there, and returns its path. */
const char *fuzz_file(const char *name, const void *data, size_t size);

/* One thread, a memory limit and "force". The caller frees them. */
tsw_options *fuzz_options(void);

/* Opens the run, checks its model, and makes products of it. Products cost far more than small
 * inputs do, so `choice` (any function of the input) picks one, and a restriction to try. */
void fuzz_run(const char *const *paths, size_t count, const tsw_options *options, size_t choice);
/* Renders a run or a comparison in every layout. */
void fuzz_render(tsw_run *run, const tsw_options *options);

/* Ends the process with a report, unless the promise holds. */
void fuzz_require(bool holds, const char *promise);

/* Set when a file is replayed as it is: every product is made, not one. */
extern bool fuzz_everything;

/* libFuzzer's interface. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

#endif
