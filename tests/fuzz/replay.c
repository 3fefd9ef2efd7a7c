/* Stands in for libFuzzer, with any compiler: runs each file, then seeded mutations of it. */
#include "tests/fuzz/fuzz.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CAPACITY = 1 << 20 };

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, __attribute__((unused)) size_t capacity) {
    if (size == 0)
        return 0;
    const size_t at = (size_t)random() % size;
    if (random() % 4 == 0)
        return at;
    data[at] = (uint8_t)random();
    return size;
}

/* In a block of its own size, so that a sanitizer sees a read past its end. */
static void run_exactly(const uint8_t *data, size_t size) {
    uint8_t *copy = malloc(size ? size : 1);
    if (!copy)
        err(2, "%zu bytes", size);
    LLVMFuzzerTestOneInput(memcpy(copy, data, size), size);
    free(copy);
}

static void replay(const char *path, long mutations) {
    static uint8_t original[CAPACITY], mutant[CAPACITY];
    FILE *file = fopen(path, "rb");
    if (!file)
        err(2, "%s", path);
    const size_t size = fread(original, 1, CAPACITY, file);
    (void)fclose(file);
    (void)fprintf(stderr, "Running: %s\n", path);
    fuzz_everything = true;
    run_exactly(original, size);
    fuzz_everything = false;
    /* NOLINTNEXTLINE(cert-msc32-c,cert-msc51-cpp): a failure must repeat with this file alone */
    srandom(1);
    for (long i = 0; i < mutations; i++) {
        size_t mutant_size = size;
        memcpy(mutant, original, size);
        for (long changes = 1 + random() % 8; changes > 0; changes--)
            mutant_size =
                LLVMFuzzerCustomMutator(mutant, mutant_size, CAPACITY, (unsigned)random());
        run_exactly(mutant, mutant_size);
    }
}

int main(int argc, char **argv) {
    static const char flag[] = "-mutations=";
    long mutations = 0;
    if (argc < 2)
        errx(2, "usage: %s [%sN] FILE...", argv[0], flag);
    for (int i = 1; i < argc; i++)
        if (strncmp(argv[i], flag, strlen(flag)) == 0)
            mutations = strtol(argv[i] + strlen(flag), NULL, 10);
        else
            replay(argv[i], mutations);
    return 0;
}
