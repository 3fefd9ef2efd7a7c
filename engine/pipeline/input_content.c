/* The one place that lists the readers. */
#include "engine/pipeline/input_content.h"

#include "io/legion/legion.h"
#include "io/massif/massif.h"
#include "io/otf2/otf2.h"

#include <string.h>

/* A text log that is named outright may begin with much of the application's own output. */
enum { DEEP_SNIFF_BYTES = 16 << 20 };

const char tsw_empty_log_advice[] =
    "Legion buffers its records until shutdown, so a killed job leaves none; run it with "
    "-lg:prof_footprint 1 to have them written as it goes (for Legate, set "
    "LEGION_DEFAULT_ARGS=\"-lg:prof_footprint 1\")";

static const tsw_reader *const readers[] = {&tsw_otf2_reader, &tsw_legion_reader,
                                            &tsw_massif_reader};

static const struct {
    const char *magic, *name, *command;
} packers[] = {{"BZh", "bzip2", "bunzip2 -k"},
               {"\xfd"
                "7zXZ",
                "xz", "unxz -k"},
               {"\x28\xb5\x2f\xfd", "zstd", "unzstd"},
               {"\x04\x22\x4d\x18", "lz4", "unlz4"},
               {"PK\x03\x04", "zip", "unzip"},
               {"\x1f\x8b", "gzip twice over", "gunzip -k"}};

enum { FIRST_READER = TSW_CONTENT_HDF5 + 1, FIRST_PACKER = FIRST_READER + TSW_COUNT(readers) };

const tsw_reader *tsw_content_reader(tsw_content content) {
    if (content < FIRST_READER || content >= FIRST_PACKER)
        return NULL;
    return readers[content - FIRST_READER];
}

bool tsw_content_is_compressed(tsw_content content) {
    return content >= FIRST_PACKER;
}

/* A crash leaves whole blocks of zeros, and no disk has smaller blocks than this. */
static bool starts_with_zeros(const tsw_bytes *head) {
    static const char zeros[512];
    return memcmp(head->data, zeros, head->size < sizeof zeros ? head->size : sizeof zeros) == 0;
}

static tsw_content classify(const tsw_bytes *head) {
    enum { TAR_MAGIC_AT = 257 };
    if (head->size == 0)
        return TSW_CONTENT_EMPTY;
    if (head->size > TAR_MAGIC_AT && strncmp(head->data + TAR_MAGIC_AT, "ustar", 5) == 0)
        return TSW_CONTENT_TAR;
    if (strncmp(head->data, "\x89HDF", 4) == 0)
        return TSW_CONTENT_HDF5;
    for (size_t i = 0; i < TSW_COUNT(packers); i++)
        if (strncmp(head->data, packers[i].magic, strlen(packers[i].magic)) == 0)
            return FIRST_PACKER + (tsw_content)i;
    for (size_t i = 0; i < TSW_COUNT(readers); i++)
        if (readers[i]->recognise(head->data, head->size))
            return FIRST_READER + (tsw_content)i;
    return starts_with_zeros(head) ? TSW_CONTENT_ZEROED : TSW_CONTENT_OTHER;
}

tsw_status tsw_content_of(const tsw_candidate *file, tsw_content *content) {
    *content = TSW_CONTENT_OTHER;
    if (file->is_special)
        return TSW_OK;
    TSW_SCOPED(tsw_bytes) head = {0};
    const tsw_status status = tsw_source_peek(file->path, TSW_SNIFF_BYTES, &head);
    if (status == TSW_E_IO && file->in_folder) {
        *content = TSW_CONTENT_UNREADABLE;
        return TSW_OK;
    }
    TSW_TRY(status);
    *content = classify(&head);
    if (*content != TSW_CONTENT_OTHER || file->in_folder || head.size < TSW_SNIFF_BYTES)
        return TSW_OK;
    head.size = 0;
    TSW_TRY(tsw_source_peek(file->path, DEEP_SNIFF_BYTES, &head));
    *content = classify(&head);
    return TSW_OK;
}

static const char *why_empty(const char *name) {
    if (strstr(name, "massif"))
        return "Massif writes only when the program exits, so let it run to its end";
    if (strstr(name, ".otf2"))
        return "the anchor is written last, so the job did not end normally; record it again";
    return tsw_empty_log_advice;
}

tsw_status tsw_content_refuse(const char *path, tsw_content content) {
    if (tsw_content_is_compressed(content))
        return TSW_FAIL(
            TSW_E_INPUT,
            "%s: is compressed with %s, and only gzip is read directly; unpack it with '%s %s'",
            path, packers[content - FIRST_PACKER].name, packers[content - FIRST_PACKER].command,
            path);
    if (content == TSW_CONTENT_TAR)
        return TSW_FAIL(TSW_E_INPUT, "%s: is a tar archive; unpack it with 'tar xf %s'", path,
                        path);
    if (content == TSW_CONTENT_HDF5)
        return TSW_FAIL(TSW_E_USAGE,
                        "%s: an HDF5 file is a whole run; give it alone, or use 'compare'", path);
    if (content == TSW_CONTENT_EMPTY)
        return TSW_FAIL(TSW_E_INPUT, "%s: is empty; %s", path, why_empty(basename(path)));
    if (content == TSW_CONTENT_ZEROED)
        return TSW_FAIL(TSW_E_INPUT,
                        "%s: starts with zero bytes, as when a node crashes before its data "
                        "reaches the disk; copy or record it again",
                        path);
    if (content == TSW_CONTENT_UNREADABLE)
        return TSW_FAIL(TSW_E_IO, "%s: cannot read it; check its permissions, or where it links to",
                        path);
    return TSW_FAIL(TSW_E_INPUT,
                    "%s: is no Legion Prof log, OTF2 anchor or Massif file; leave it out, or name "
                    "its folder, where other files are ignored",
                    path);
}
