/* Starts threads until there are enough, or the system refuses one. */
#include "kernels/base/threads.h"

#include "kernels/base/status.h"

#include <ctype.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* As OpenMP reads it: a number with the unit B, K, M or G, and K if it has none. 0 if not set. */
static size_t stack_bytes(void) {
    static const char *const variables[] = {"OMP_STACKSIZE", "GOMP_STACKSIZE", "KMP_STACKSIZE"};
    static const char units[] = "BKMG";
    size_t most = 0;
    for (size_t i = 0; i < TSW_COUNT(variables); i++) {
        const char *text = getenv(variables[i]);
        if (!text)
            continue;
        char *rest;
        const size_t number = strtoull(text, &rest, 10);
        rest += strspn(rest, " \t");
        const char *unit = strchr(units, *rest ? toupper((unsigned char)*rest) : 'K');
        if (unit && number << 10 * (unit - units) > most)
            most = number << 10 * (unit - units);
    }
    return most;
}

static void *wait_for(void *lock) {
    pthread_mutex_lock(lock);
    pthread_mutex_unlock(lock);
    return NULL;
}

int tsw_threads_available(int wanted) {
    pthread_t *threads = calloc((size_t)wanted, sizeof *threads);
    pthread_attr_t attributes;
    if (!threads || pthread_attr_init(&attributes) != 0) {
        free(threads);
        return 1;
    }
    pthread_attr_setstacksize(&attributes, stack_bytes()); /* refuses 0, and keeps the default */
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    int started = 0;
    while (started < wanted - 1 &&
           pthread_create(&threads[started], &attributes, wait_for, &lock) == 0)
        started++;
    pthread_mutex_unlock(&lock);
    for (int i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    pthread_attr_destroy(&attributes);
    free(threads);
    /* At a limit, take half: their stacks may have used up the address space that the tables need.
     */
    return 1 + (started == wanted - 1 ? started : started / 2);
}
