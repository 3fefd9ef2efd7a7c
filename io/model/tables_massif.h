/* The tables that Massif runs fill. */
#ifndef TSW_IO_MODEL_TABLES_MASSIF_H
#define TSW_IO_MODEL_TABLES_MASSIF_H

// clang-format off
#define TSW_MASSIF_TRACE_TABLES(T)
#define TSW_MASSIF_RESULT_TABLES(T)
// clang-format on

#endif
