/* What the command line does not show of the file calls: batches, damage and misuse. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "io/npy.h"
#include "suffice/files.h"
#include "support/text.h"
#include "unit.h"

static const char *const X_KEY[] = {"x"}, *const G_KEY[] = {"g"};
static const suffice_selection SELECTIONS[] = {{"x", X_KEY, 1, false}, {"g", G_KEY, 1, true}};
static const double VALUES[] = {1, 2, 3, 4, 5};
static const char TABLE[] = "Title\r\nx;g\r\n1;b\r\n2,0;\"c\"\r\n3;a\r\n4;\"a\n\"\"z\"\r\n5;b";

static void remove_file(void *path) { unlink(path); }
static void free_reader(void *reader) { suffice_reader_free(reader); }

static const char *scratch_file(Arena *arena, const char *suffix, Bytes content) {
    char *path = arena_printf(arena, "%s/suffice-XXXXXX%s", P_tmpdir, suffix);
    int descriptor = mkstemps(path, (int)strlen(suffix));
    arena_defer(arena, remove_file, path);
    assert_int_equal(write(descriptor, content.start, content.length), content.length);
    close(descriptor);
    return path;
}

static suffice_reader *open_file(Arena *arena, const char *path) {
    suffice_reader *reader;
    assert_null(suffice_reader_open(path, SELECTIONS, 2, NULL, &reader));
    arena_defer(arena, free_reader, reader);
    return reader;
}

static const char *array_file(Arena *arena, const char *suffix) {
    const char *path = scratch_file(arena, suffix, (Bytes){"", 0});
    suffice_argument x = {.name = "x",
                          .tensor = suffice_tensor_view(VALUES, SUFFICE_F64, 1, (int64_t[]){5})};
    assert_null(suffice_write_arrays(path, &x, 1));
    return path;
}

static void expect_rows(const suffice_batch *batch, int first, int rows, bool is_last) {
    assert_int_equal(batch->rows, rows);
    assert_int_equal(batch->is_last, is_last);
    assert_int_equal(batch->arguments[0].tensor.shape[0], rows);
    assert_memory_equal(batch->arguments[0].tensor.data, VALUES + first, rows * sizeof(double));
}

TEST(every_format_gives_the_same_batches) {
    static const char *const SUFFIXES[] = {".csv", ".npz", ".safetensors"};
    for (size_t i = 0; i < COUNT_OF(SUFFIXES); i++) {
        suffice_reader *reader = open_file(arena, array_file(arena, SUFFIXES[i]));
        suffice_batch batch;
        assert_null(suffice_reader_next(reader, 2, &batch));
        expect_rows(&batch, 0, 2, false);
        assert_null(suffice_reader_next(reader, 2, &batch));
        expect_rows(&batch, 2, 2, false);
        assert_null(suffice_reader_extend(reader, SUFFICE_ALL_ROWS, &batch));
        expect_rows(&batch, 2, 3, true);
        assert_null(suffice_reader_next(reader, 2, &batch));
        expect_rows(&batch, 5, 0, true);
    }
}

TEST(a_batch_has_its_own_labels) {
    suffice_reader *reader =
        open_file(arena, scratch_file(arena, "", (Bytes){TABLE, strlen(TABLE)}));
    suffice_batch batch;
    assert_null(suffice_reader_next(reader, 2, &batch));
    assert_null(suffice_reader_next(reader, 3, &batch));
    expect_rows(&batch, 2, 3, true);
    const suffice_argument *g = &batch.arguments[1];
    assert_int_equal(g->label_count, 3);
    assert_string_equal(g->labels[1], "a\n\"z");
    assert_memory_equal(g->tensor.data, ((int64_t[]){0, 1, 2}), 3 * sizeof(int64_t));
}

static bool is_refused(Arena *arena, const char *suffix, Bytes content) {
    Arena *scratch = arena_create(arena);
    suffice_selection only = {.name = "x"};
    bool is_npy = strcmp(suffix, ".npy") == 0;
    suffice_reader *reader;
    suffice_batch batch;
    suffice_error *error =
        suffice_reader_open(scratch_file(scratch, suffix, content), is_npy ? &only : SELECTIONS,
                            is_npy ? 1 : 2, &(suffice_read_options){.threads = 1}, &reader);
    if (!error)
        error = suffice_reader_next(reader, SUFFICE_ALL_ROWS, &batch);
    if (!error) /* touches every element */
        tensor_copy(scratch, &batch.arguments[0].tensor, SUFFICE_F32);
    bool has_failed = error != NULL;
    suffice_error_free(error);
    suffice_reader_free(reader);
    arena_destroy(scratch);
    return has_failed;
}

TEST(a_binary_file_cut_anywhere_is_refused) {
    static const char *const SUFFIXES[] = {".npy", ".npz", ".safetensors"};
    for (size_t i = 0; i < COUNT_OF(SUFFIXES); i++) {
        Bytes whole = file_read(arena, array_file(arena, SUFFIXES[i]));
        assert_false(is_refused(arena, SUFFIXES[i], whole));
        for (size_t length = 0; length < whole.length; length++)
            assert_true(is_refused(arena, SUFFIXES[i], (Bytes){whole.start, length}));
    }
}

static size_t count_refused_changes(Arena *arena, const char *suffix, Bytes whole) {
    static const char REPLACEMENTS[] = "\0\"'9\n\xFF";
    size_t refused = 0;
    for (size_t i = 0; i < whole.length; i++) {
        char *changed = arena_copy(arena, whole.start, whole.length, 1);
        for (size_t k = 0; k + 1 < sizeof REPLACEMENTS; k++) {
            changed[i] = REPLACEMENTS[k];
            refused += is_refused(arena, suffix, (Bytes){changed, whole.length});
        }
    }
    return refused;
}

TEST(no_changed_byte_crashes_a_reader) {
    assert_true(count_refused_changes(arena, ".csv", (Bytes){TABLE, strlen(TABLE)}) > 0);
    assert_true(count_refused_changes(arena, ".npy", file_read(arena, array_file(arena, ".npy"))));
    assert_true(count_refused_changes(arena, ".safetensors",
                                      file_read(arena, array_file(arena, ".safetensors"))));
}

TEST(metadata_and_strided_tensors_round_trip) {
    Tensor reversed = {(void *)&VALUES[4], SUFFICE_F64, 1, {2}, {-8}};
    Archive archive = {0};
    PUSH(arena, &archive.tensors,
         (NamedTensor){"flag", suffice_tensor_view("\1", SUFFICE_BOOL, 0, NULL)});
    PUSH(arena, &archive.tensors, (NamedTensor){"x", reversed});
    PUSH(arena, &archive.metadata, (Metadatum){"note", "two\n\"lines\""});
    Archive copy = safetensors_decode(arena, safetensors_encode(arena, &archive), "memory");
    assert_string_equal(archive_metadata(&copy, "note"), "two\n\"lines\"");
    assert_memory_equal(archive_tensor(&copy, "x")->data, ((double[]){5, 4}), 2 * sizeof(double));
    assert_null(archive_tensor(&copy, "y"));

    PUSH(arena, &archive.tensors, (NamedTensor){"x", reversed});
    assert_fails("named twice", safetensors_encode(arena, &archive));
}

TEST(a_draft_that_is_not_published_changes_nothing) {
    const char *path = scratch_file(arena, "", (Bytes){"old", 3});
    Arena *scratch = arena_create(arena);
    Draft *draft = draft_begin(scratch, path);
    draft_write(draft, "new", 3);
    assert_true(!draft->is_nameless || access(draft->temporary, F_OK) != 0);
    draft_finish(draft);
    const char *temporary = arena_string(arena, draft->temporary);
    arena_destroy(scratch);
    assert_string_equal(file_read(arena, path).start, "old");
    assert_int_not_equal(access(temporary, F_OK), 0);
}

TEST(misuse_is_an_error) {
    suffice_reader *reader;
    suffice_batch batch;
    unit_expect_error(suffice_reader_open(NULL, SELECTIONS, 1, NULL, &reader), "path is NULL");
    unit_expect_error(suffice_reader_open("x.csv", NULL, 1, NULL, &reader), "is NULL");
    unit_expect_error(suffice_reader_next(NULL, 1, &batch), "reader is NULL");
    unit_expect_error(suffice_write_arrays("x.npy", NULL, 0), "no arrays");

    reader = open_file(arena, scratch_file(arena, "", (Bytes){"x\n1\n2\nz\n", 8}));
    unit_expect_error(suffice_reader_next(reader, -1, &batch), "negative");
    unit_expect_error(suffice_reader_next(reader, 9, &batch), "not a number");
    unit_expect_error(suffice_reader_next(reader, 9, &batch), "failed already");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_gives_the_same_batches),
        cmocka_unit_test(a_batch_has_its_own_labels),
        cmocka_unit_test(a_binary_file_cut_anywhere_is_refused),
        cmocka_unit_test(no_changed_byte_crashes_a_reader),
        cmocka_unit_test(metadata_and_strided_tensors_round_trip),
        cmocka_unit_test(a_draft_that_is_not_published_changes_nothing),
        cmocka_unit_test(misuse_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
