/* The tables that only Legion runs fill. */
#ifndef TSW_IO_MODEL_TABLES_LEGION_H
#define TSW_IO_MODEL_TABLES_LEGION_H

// clang-format off
#define TSW_LEGION_TRACE_TABLES(T)
#define TSW_LEGION_RESULT_TABLES(T)
// clang-format on

#endif
