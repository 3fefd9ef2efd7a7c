/* The tables of a comparison, and those that a single run keeps for one. */
#ifndef TSW_IO_MODEL_RESULTS_COMPARE_H
#define TSW_IO_MODEL_RESULTS_COMPARE_H

// clang-format off
#define TSW_COMPARE_RESULT_TABLES(T)
// clang-format on

#endif
