/* The pool is cut into stripes by hash, each with its own lock, so that threads seldom meet. */
#include "kernels/base/strings.h"

#include "kernels/base/bytes.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <utf8proc.h>

/* Ids lead to their text through pages that never move, so that reading takes no lock. */
enum { STRIPES = 64, PAGE_IDS = 1 << 16, PAGES = 1 << 14, MAX_BLOCK_BYTES = 1 << 20 };

typedef struct {
    uint32_t hash;
    tsw_text id; /* 0: free */
} slot;

/* The strings whose hashes share their top bits. Text lives in a chain of blocks, each of which
 * starts with a pointer to the one before. */
typedef struct {
    pthread_mutex_t lock;
    slot *slots;
    size_t count, capacity;
    char *block;
    size_t block_used, block_bytes;
} stripe;

struct tsw_strings {
    stripe stripes[STRIPES];
    atomic_uint count;
    _Atomic(const char **) pages[PAGES];
};

tsw_strings *tsw_strings_new(void) {
    tsw_strings *strings = tsw_alloc(1, sizeof *strings);
    if (!strings)
        return NULL;
    for (size_t i = 0; i < STRIPES; i++)
        pthread_mutex_init(&strings->stripes[i].lock, NULL);
    strings->count = 1;
    return strings;
}

void tsw_strings_free(tsw_strings *strings) {
    if (!strings)
        return;
    for (size_t i = 0; i < STRIPES; i++) {
        for (char *block = strings->stripes[i].block, *earlier; block; block = earlier) {
            memcpy(&earlier, block, sizeof earlier);
            tsw_free(block);
        }
        tsw_free(strings->stripes[i].slots);
    }
    for (size_t i = 0; i < PAGES && strings->pages[i]; i++)
        tsw_free(strings->pages[i]);
    tsw_free(strings);
}

const char *tsw_string(const tsw_strings *strings, tsw_text id) {
    return id ? strings->pages[id / PAGE_IDS][id % PAGE_IDS] : "";
}

size_t tsw_strings_count(const tsw_strings *strings) {
    return strings->count;
}

static tsw_status make_room(stripe *part) {
    if (part->count < part->capacity / 2)
        return TSW_OK;
    const size_t capacity = part->capacity ? 4 * part->capacity : 16;
    slot *slots = tsw_alloc(capacity, sizeof *slots);
    if (!slots)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < part->capacity; i++) {
        if (!part->slots[i].id)
            continue;
        size_t at = part->slots[i].hash & (capacity - 1);
        while (slots[at].id)
            at = (at + 1) & (capacity - 1);
        slots[at] = part->slots[i];
    }
    tsw_free(part->slots);
    part->slots = slots;
    part->capacity = capacity;
    return TSW_OK;
}

static const char *keep_text(stripe *part, const char *data, size_t size) {
    if (size >= part->block_bytes - part->block_used) {
        const size_t usual =
            part->block_bytes < MAX_BLOCK_BYTES ? 2 * part->block_bytes + 512 : MAX_BLOCK_BYTES;
        const size_t bytes = sizeof(char *) + (size < usual ? usual : size + 1);
        char *block = tsw_realloc(NULL, bytes, 1);
        if (!block)
            return NULL;
        memcpy(block, &part->block, sizeof(char *));
        part->block = block;
        part->block_bytes = bytes;
        part->block_used = sizeof(char *);
    }
    char *text = memcpy(part->block + part->block_used, data, size);
    text[size] = '\0';
    part->block_used += size + 1;
    return text;
}

/* An id is taken only once its page exists, so a failure leaves no gap. */
static tsw_status give_id(tsw_strings *strings, const char *text, tsw_text *id) {
    unsigned next = strings->count;
    do {
        if (next / PAGE_IDS == PAGES)
            return TSW_FAIL(TSW_E_INPUT, "more than %u distinct names; analyse fewer nodes", next);
        if (!strings->pages[next / PAGE_IDS]) {
            const char **page = tsw_alloc(PAGE_IDS, sizeof *page), **none = NULL;
            if (!page)
                return TSW_E_MEMORY;
            if (!atomic_compare_exchange_strong(&strings->pages[next / PAGE_IDS], &none, page))
                tsw_free(page);
        }
    } while (!atomic_compare_exchange_weak(&strings->count, &next, next + 1));
    strings->pages[next / PAGE_IDS][next % PAGE_IDS] = text;
    *id = next;
    return TSW_OK;
}

static tsw_status find_or_add(tsw_strings *strings, stripe *part, uint32_t hash, const char *data,
                              size_t size, tsw_text *id) {
    TSW_TRY(make_room(part));
    size_t at = hash & (part->capacity - 1);
    for (; part->slots[at].id; at = (at + 1) & (part->capacity - 1)) {
        if (part->slots[at].hash != hash)
            continue;
        const char *known = tsw_string(strings, part->slots[at].id);
        if (strncmp(known, data, size) == 0 && known[size] == '\0') {
            *id = part->slots[at].id;
            return TSW_OK;
        }
    }
    const char *text = keep_text(part, data, size);
    if (!text)
        return TSW_E_MEMORY;
    TSW_TRY(give_id(strings, text, id));
    part->slots[at] = (slot){hash, *id};
    part->count++;
    return TSW_OK;
}

/* The length of the valid UTF-8 character at `data`, or 0. */
static size_t utf8_length(const char *data, size_t size) {
    utf8proc_int32_t code;
    const utf8proc_ssize_t length =
        utf8proc_iterate((const utf8proc_uint8_t *)data, (utf8proc_ssize_t)size, &code);
    return length > 0 && code != 0 ? (size_t)length : 0;
}

tsw_status tsw_intern(tsw_strings *strings, const char *data, size_t size, tsw_text *id) {
    *id = 0;
    if (size == 0)
        return TSW_OK;
    TSW_SCOPED(tsw_bytes) repaired = {0};
    if (!tsw_utf8_valid(data, size)) {
        for (size_t at = 0; at < size;) {
            const size_t length = utf8_length(data + at, size - at);
            if (length)
                tsw_bytes_append(&repaired, data + at, length);
            else
                tsw_bytes_printf(&repaired, "\\x%02x", (unsigned char)data[at]);
            at += length ? length : 1;
        }
        TSW_TRY(tsw_bytes_status(&repaired));
        data = repaired.data;
        size = repaired.size;
    }
    const uint64_t hash = tsw_hash(data, size, 0);
    stripe *part = &strings->stripes[(hash >> 32) % STRIPES];
    pthread_mutex_lock(&part->lock);
    const tsw_status status = find_or_add(strings, part, (uint32_t)hash, data, size, id);
    pthread_mutex_unlock(&part->lock);
    return status;
}

tsw_status tsw_intern_string(tsw_strings *strings, const char *text, tsw_text *id) {
    return tsw_intern(strings, text, strlen(text), id);
}

tsw_status tsw_intern_printf(tsw_strings *strings, tsw_text *id, const char *format, ...) {
    TSW_SCOPED(tsw_bytes) text = {0};
    va_list arguments;
    va_start(arguments, format);
    tsw_bytes_vprintf(&text, format, arguments);
    va_end(arguments);
    TSW_TRY(tsw_bytes_status(&text));
    return tsw_intern(strings, text.data, text.size, id);
}

bool tsw_utf8_valid(const char *data, size_t size) {
    for (size_t at = 0, length; at < size; at += length) {
        length = utf8_length(data + at, size - at);
        if (!length)
            return false;
    }
    return true;
}
