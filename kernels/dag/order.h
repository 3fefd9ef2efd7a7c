/* The first step of sealing a graph. */
#ifndef TSW_KERNELS_DAG_ORDER_H
#define TSW_KERNELS_DAG_ORDER_H

#include "kernels/dag/dag.h"

/* Sets dag->order, and drops the edges that close a cycle. */
tsw_status tsw_dag_find_order(tsw_dag *dag);

#endif
