/* Preloaded into a program, counts how often each mutex is taken. At exit it writes the total, and
 * the count of the busiest one, to the file "locks". */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>

/* A prime. Mutexes that share a counter can only make the busiest look worse. */
enum { COUNTERS = 65521 };

typedef int (*locker)(pthread_mutex_t *);
static atomic_long counts[COUNTERS];

static int take(const char *name, _Atomic locker *real, pthread_mutex_t *mutex) {
    if (!*real)
        *real = (locker)dlsym(RTLD_NEXT, name);
    counts[(uintptr_t)mutex % COUNTERS]++;
    return (*real)(mutex);
}

__attribute__((visibility("default"))) int pthread_mutex_lock(pthread_mutex_t *mutex) {
    static _Atomic locker real;
    return take("pthread_mutex_lock", &real, mutex);
}

__attribute__((visibility("default"))) int pthread_mutex_trylock(pthread_mutex_t *mutex) {
    static _Atomic locker real;
    return take("pthread_mutex_trylock", &real, mutex);
}

__attribute__((destructor)) static void report(void) {
    long total = 0, busiest = 0;
    for (size_t i = 0; i < COUNTERS; i++) {
        total += counts[i];
        busiest = counts[i] > busiest ? counts[i] : busiest;
    }
    FILE *file = fopen("locks", "w");
    if (file) {
        (void)fprintf(file, "%ld %ld\n", total, busiest);
        (void)fclose(file);
    }
}
