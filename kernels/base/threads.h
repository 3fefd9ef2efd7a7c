/* libgomp ends the whole process with exit(1) when it cannot start a thread, and offers no way to
 * ask first. So threads like its own are started here, and ended again, just before it tries. */
#ifndef TSW_KERNELS_BASE_THREADS_H
#define TSW_KERNELS_BASE_THREADS_H

/* The size of a team that can be had now, from 1 to `wanted`. */
int tsw_threads_available(int wanted);

#endif
