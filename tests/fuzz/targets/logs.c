/* Legion's binary, ASCII and Spy logs, and Massif's files: the content decides, as for a user. */
#include "tests/fuzz/fuzz.h"

#include <string.h>

void fuzz_input(const uint8_t *data, size_t size) {
    static const char joint[] = "\n<<next file>>\n";
    static const char *const names[] = {"log_0", "log_1", "log_2"};
    enum { MOST = sizeof names / sizeof *names };
    const char *paths[MOST];
    size_t count = 0;
    size_t choice = 0;
    for (size_t i = 0; i < size; i++)
        choice += data[i];
    for (const uint8_t *next = data; next;) {
        next = count + 1 < MOST ? memmem(data, size, joint, strlen(joint)) : NULL;
        const size_t length = next ? (size_t)(next - data) : size;
        paths[count] = fuzz_file(names[count], data, length);
        count++;
        if (next) {
            data += length + strlen(joint);
            size -= length + strlen(joint);
        }
    }
    tsw_options *options = fuzz_options();
    fuzz_run(paths, count, options, choice);
    tsw_options_free(options);
}
