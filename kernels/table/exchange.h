/* Moves tables between ranks. All of it is collective (see kernels/base/comm.h) and costs nothing
 * with one rank. Rows arrive in order of the sending rank and keep their order within it, so a
 * table in input order stays in input order for any rank count. TEXT travels as text; ROW cells are
 * not renumbered. */
#ifndef TSW_KERNELS_TABLE_EXCHANGE_H
#define TSW_KERNELS_TABLE_EXCHANGE_H

#include "kernels/base/comm.h"
#include "kernels/table/table.h"

/* Sends row i to rank_of_row[i]; the table then holds what was sent here. */
tsw_status tsw_table_route(tsw_table *table, tsw_strings *strings, tsw_comm *comm,
                           const int32_t *rank_of_row);
/* Rank 0 gets every row; the others end up empty. */
tsw_status tsw_table_gather(tsw_table *table, tsw_strings *strings, tsw_comm *comm);
/* Every rank gets every row. */
tsw_status tsw_table_allgather(tsw_table *table, tsw_strings *strings, tsw_comm *comm);

/* Reduce, gather, reduce: the usual last step of an analysis. Also sorts with one rank. */
tsw_status tsw_table_collect(tsw_table *table, tsw_strings *strings, tsw_comm *comm);
/* The same, leaving the merged table on every rank. If new_row is not NULL, it receives the final
 * index of each row that this rank held. */
tsw_status tsw_table_unify(tsw_table *table, tsw_strings *strings, tsw_comm *comm,
                           int32_t *new_row);

/* Looks up rows of a TSW_SPLIT table wherever they are: each of links[0 .. count - 1] that is not
 * -1 is replaced by values[that row], where every rank passes the `rows` values of its own rows. */
tsw_status tsw_links_lookup(tsw_comm *comm, int64_t *links, size_t count, const int64_t *values,
                            size_t rows);

#endif
