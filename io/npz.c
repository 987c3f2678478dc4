#include <string.h>
#include <zip.h>

#include "io/npy.h"
#include "support/text.h"

static void discard_archive(void *archive) { zip_discard(archive); }
static void close_member(void *member) { zip_fclose(member); }
static void free_source(void *source) { zip_source_free(source); }

/* Opens an archive in memory, leaving the arena with a reference of its own to `*source`. */
static zip_t *open_in_memory(Arena *arena, Bytes bytes, int flags, zip_source_t **source) {
    *source = zip_source_buffer_create(bytes.start, bytes.length, 0, NULL);
    if (!*source)
        fail_out_of_memory();
    arena_defer(arena, free_source, *source);
    zip_t *zip = zip_open_from_source(*source, flags, NULL);
    if (zip)
        zip_source_keep(*source);
    return zip;
}

Npz npz_open(Arena *arena, const char *path) {
    zip_source_t *source;
    Npz npz = {.zip = open_in_memory(arena, file_map(arena, path), ZIP_RDONLY, &source),
               .path = path};
    if (!npz.zip)
        file_fail(path, "it is not an npz file, or is damaged or cut short");
    arena_defer(arena, discard_archive, npz.zip);
    for (zip_int64_t i = 0; i < zip_get_num_entries(npz.zip, 0); i++) {
        const char *name = zip_get_name(npz.zip, (zip_uint64_t)i, 0);
        if (!name)
            file_fail(path, "it is damaged: %s", zip_strerror(npz.zip));
        size_t length = strlen(name) - (file_has_suffix(name, ".npy") ? 4 : 0);
        PUSH(arena, &npz.keys, arena_substring(arena, name, length));
    }
    return npz;
}

StoredArray npz_unpack(Arena *arena, const Npz *npz, size_t index) {
    const char *path = arena_printf(arena, "%s:%s", npz->path, npz->keys.items[index]);
    zip_stat_t status;
    zip_file_t *member = zip_fopen_index(npz->zip, index, 0);
    if (member)
        arena_defer(arena, close_member, member);
    if (!member || zip_stat_index(npz->zip, index, 0, &status) != 0)
        file_fail(path, "cannot unpack it: %s", zip_strerror(npz->zip));

    char *bytes = arena_allocate_data(arena, status.size), beyond;
    /* It is the read past the end that compares the checksum. */
    if (zip_fread(member, bytes, status.size) != (zip_int64_t)status.size ||
        zip_fread(member, &beyond, 1) != 0)
        file_fail(path, "it is damaged: %s", zip_file_strerror(member));
    return npy_decode(arena, (Bytes){bytes, status.size}, path);
}

static Bytes encode_member(Arena *arena, const Tensor *tensor) {
    Bytes header = npy_header(arena, tensor);
    size_t length = header.length + tensor_bytes(tensor->dtype, tensor->rank, tensor->shape);
    char *bytes = memcpy(arena_allocate_data(arena, length), header.start, header.length);
    Tensor data =
        suffice_tensor_view(bytes + header.length, tensor->dtype, tensor->rank, tensor->shape);
    tensor_assign(&data, tensor);
    return (Bytes){bytes, length};
}

static bool add_member(zip_t *zip, const char *name, Bytes bytes) {
    zip_source_t *source = zip_source_buffer(zip, bytes.start, bytes.length, 0);
    zip_int64_t index = source ? zip_file_add(zip, name, source, ZIP_FL_ENC_UTF_8) : -1;
    if (index < 0)
        zip_source_free(source);
    return index >= 0 && zip_set_file_compression(zip, (zip_uint64_t)index, ZIP_CM_STORE, 0) == 0;
}

static void discard_unless_closed(void *archive) { zip_discard(*(zip_t **)archive); }

void npz_write(Arena *arena, const char *path, const Archive *archive) {
    zip_source_t *packed;
    zip_t **zip = NEW(arena, zip_t *);
    *zip = open_in_memory(arena, (Bytes){0}, ZIP_TRUNCATE, &packed);
    if (!*zip)
        fail_out_of_memory();
    arena_defer(arena, discard_unless_closed, (void *)zip);
    for (size_t i = 0; i < archive->tensors.count; i++) {
        const NamedTensor *member = &archive->tensors.items[i];
        const char *name = arena_printf(arena, "%s.npy", member->name);
        if (!add_member(*zip, name, encode_member(arena, &member->tensor)))
            file_fail(path, "cannot add '%s': %s", member->name, zip_strerror(*zip));
    }
    if (zip_close(*zip) != 0)
        file_fail(path, "cannot write it: %s", zip_strerror(*zip));
    *zip = NULL;

    Draft *draft = draft_begin(arena, path);
    char block[1 << 14];
    zip_int64_t length = zip_source_open(packed);
    while (length >= 0 && (length = zip_source_read(packed, block, sizeof block)) > 0)
        draft_write(draft, block, (size_t)length);
    if (length < 0)
        fail_out_of_memory();
    draft_publish(draft);
}
