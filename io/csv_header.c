/* The header is the row, under any of the usual separators, that holds the most wanted names. */
#include <limits.h>
#include <string.h>

#include "io/csv_layout.h"
#include "io/csv_scan.h"
#include "io/names.h"
#include "support/map.h"
#include "support/text.h"

enum { HEADER_SEARCH_ROWS = 100, COLUMN_LIMIT = 100000, TYPO_COLUMNS = 100, SHORTEST_TYPO = 4 };

typedef struct {
    Arena *arena;
    Map exact, folded; /* the wanted names, as sets */
    LIST(const char *) keys;
    bool allows_typos;
} Wanted;

typedef struct {
    size_t matches;
    size_t first_match; /* its position */
    bool fits_next_row;
    size_t width, named_width;
    char separator;
    Bytes text;
    int64_t line, next_line;
} Candidate;

typedef struct {
    const char **names, **folded;
    size_t count;
    Position position;
} Header;

Position csv_position(const CsvLayout *layout, int64_t lines) {
    return (Position){.source = &layout->source, .line = lines < INT_MAX ? (int)lines + 1 : 0};
}

static bool contains(const Map *set, const char *name) { return map_get(set, name, strlen(name)); }

static bool is_intercept(const suffice_selection *selection, size_t key) {
    return selection->key_count > 1 && strcmp(selection->keys[key], "1") == 0;
}

static Wanted collect_wanted(Arena *arena, const suffice_selection *selections, size_t count) {
    Wanted wanted = {.arena = arena, .exact = {.arena = arena}, .folded = {.arena = arena}};
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < selections[i].key_count; k++) {
            if (is_intercept(&selections[i], k))
                continue;
            const char *key = selections[i].keys[k], *folded = name_fold(arena, key);
            PUSH(arena, &wanted.keys, key);
            map_put(&wanted.exact, key, strlen(key), key);
            map_put(&wanted.folded, folded, strlen(folded), key);
        }
    return wanted;
}

static Candidate examine_row(const Wanted *wanted, const Scanner *row, bool *has_numbers) {
    Candidate candidate = {
        .width = row->count,
        .named_width = row->filled,
        .text = {row->row_start, (size_t)(row->cursor - row->row_start)},
        .line = row->row_line,
        .next_line = row->lines,
    };
    Arena *scratch = arena_create(wanted->arena);
    Map seen = {.arena = scratch};
    for (size_t i = 0; i < row->filled && i < row->width; i++) {
        *has_numbers |= cell_form(row->cells[i]) != FORM_WORD;
        const char *folded = name_fold(scratch, row->cells[i].start);
        bool is_near = wanted->allows_typos && i < TYPO_COLUMNS &&
                       text_nearest(row->cells[i].start, wanted->keys.items, wanted->keys.count);
        if (!is_near && !contains(&wanted->folded, folded))
            continue;
        if (seen.count == 0)
            candidate.first_match = i;
        map_put(&seen, folded, strlen(folded), folded);
    }
    candidate.matches = seen.count;
    arena_destroy(scratch);
    return candidate;
}

static void keep_better(Candidate *best, const Candidate *other) {
    bool is_better = other->named_width > best->named_width;
    if (other->matches != best->matches)
        is_better = other->matches > best->matches;
    else if (other->fits_next_row != best->fits_next_row)
        is_better = other->fits_next_row;
    if (is_better && other->width > 0)
        *best = *other;
}

static bool has_number_under(const Candidate *header, const Scanner *row) {
    return header->matches > 0 && header->first_match < row->filled &&
           header->named_width >= row->filled &&
           cell_form(row->cells[header->first_match]) != FORM_WORD;
}

static void search_rows(const Wanted *wanted, Bytes head, char separator, Candidate *best) {
    Scanner *scanner = scanner_create(wanted->arena, head, separator, COLUMN_LIMIT);
    Candidate previous = {0};
    size_t widest = 0;
    for (int i = 0; i < HEADER_SEARCH_ROWS; i++) {
        ScanResult result = scanner_next(scanner);
        if (result == SCAN_BAD_QUOTE)
            continue;
        if (result != SCAN_ROW)
            break;
        previous.fits_next_row = previous.width > 1 && previous.width == scanner->count;
        keep_better(best, &previous);
        if (has_number_under(&previous, scanner))
            return; /* a later header would leave these rows out */

        bool has_numbers = false;
        previous = examine_row(wanted, scanner, &has_numbers);
        previous.separator = separator;
        /* Numbers under a row as wide are data, even if a label among them is a wanted name. */
        if (has_numbers && scanner->filled <= widest)
            previous = (Candidate){0};
        widest = scanner->filled > widest ? scanner->filled : widest;
    }
    keep_better(best, &previous);
}

/* Commas also cut `Weight, kg;Height, cm` and `61,5;172,5` into rows of one width. */
static bool hides_decimal_commas(Arena *arena, const Candidate *row, Bytes head, char separator) {
    Bytes rest = {row->text.start, (size_t)(head.start + head.length - row->text.start)};
    Scanner *scanner = scanner_create(arena, rest, separator, COLUMN_LIMIT);
    if (scanner_next(scanner) != SCAN_ROW || scanner->count == 1)
        return false;
    size_t width = scanner->count;
    if (scanner_next(scanner) != SCAN_ROW || scanner->count != width)
        return false;
    for (size_t i = 0; i < width && i < COLUMN_LIMIT; i++) {
        double value;
        if (memchr(scanner->cells[i].start, ',', scanner->cells[i].length) &&
            cell_number(scanner->cells[i], (Notation){',', true}, &value))
            return true;
    }
    return false;
}

static Candidate choose_row(const Wanted *wanted, Bytes head, const char *path,
                            const suffice_read_options *options) {
    const char given[] = {options->separator, '\0'};
    const char *usual = options->decimal_mark == ',' ? ";\t|," : ",\t;|";
    Candidate best = {0};
    for (const char *separator = *given ? given : usual; *separator; separator++)
        search_rows(wanted, head, *separator, &best);
    for (const char *other = ";\t"; !*given && best.separator == ',' && *other; other++)
        if (hides_decimal_commas(wanted->arena, &best, head, *other)) {
            best = (Candidate){0};
            search_rows(wanted, head, *other, &best);
        }
    if (best.width == 0)
        file_fail(path, "it has no header: it is empty, its first quote is never closed, or it "
                        "needs --separator");
    if (best.width > COLUMN_LIMIT)
        fail(SUFFICE_ERROR_LIMIT, NOWHERE, "%s: it has more than %d columns", path, COLUMN_LIMIT);
    return best;
}

static const char **read_names(Arena *arena, const Candidate *row) {
    Scanner *scanner = scanner_create(arena, row->text, row->separator, row->width);
    scanner_next(scanner);
    const char **names = NEW_ARRAY(arena, const char *, row->named_width);
    for (size_t i = 0; i < row->named_width; i++)
        names[i] = scanner->cells[i].start;
    return names;
}

static Header header_of(Arena *arena, const CsvLayout *layout, Position position) {
    size_t count = layout->named_width;
    Header header = {layout->names, NEW_ARRAY(arena, const char *, count), count, position};
    for (size_t i = 0; i < count; i++)
        header.folded[i] = name_fold(arena, header.names[i]);
    return header;
}

/* The one column that is spelt as `key` is, or else the one that is like it and is not another
 * wanted name; or -1. */
static int find_column(const Wanted *wanted, const Header *header, const char *key) {
    const char *folded = name_fold(wanted->arena, key);
    int found = -1;
    for (int exact = 1; exact >= 0 && found < 0; exact--)
        for (size_t i = 0; i < header->count; i++) {
            const char *name = header->names[i];
            if (exact ? strcmp(name, key) != 0
                      : strcmp(header->folded[i], folded) != 0 || contains(&wanted->exact, name))
                continue;
            if (found >= 0)
                fail(SUFFICE_ERROR_NAME, header->position,
                     "'%s' is ambiguous: two columns have that name (column %d, '%s', and column "
                     "%zu, '%s'); rename one",
                     key, found + 1, header->names[found], i + 1, name);
            found = (int)i;
        }
    return found;
}

static int require_column(const Wanted *wanted, const Header *header, const char *key) {
    int position = find_column(wanted, header, key);
    if (position < 0)
        fail_unknown_name(wanted->arena, header->position.source->path, "column", key,
                          header->names, header->count);
    return position;
}

void csv_require_column(Arena *arena, const CsvLayout *layout, const char *key) {
    Wanted none = collect_wanted(arena, NULL, 0);
    Header header = header_of(arena, layout, csv_position(layout, layout->body_line - 1));
    require_column(&none, &header, key);
}

static int use_column(Arena *arena, CsvLayout *layout, const Header *header, size_t position) {
    for (size_t i = 0; layout->is_wanted[position]; i++)
        if (layout->columns.items[i].position == position)
            return (int)i;
    layout->is_wanted[position] = true;
    PUSH(arena, &layout->columns, (Column){.name = header->names[position], .position = position});
    return (int)layout->columns.count - 1;
}

static void bind(Arena *arena, CsvLayout *layout, const Wanted *wanted, const Header *header,
                 const suffice_selection *selection) {
    if (selection->key_count == 0)
        file_fail(layout->source.path, "name a column for '%s', as FILE:COLUMN (its columns: %s)",
                  selection->name, names_join(arena, header->names, header->count));
    if (selection->is_optional && find_column(wanted, header, selection->keys[0]) < 0)
        return;
    Binding binding = {.name = arena_string(arena, selection->name),
                       .width = selection->key_count,
                       .columns = NEW_ARRAY(arena, int, selection->key_count)};
    Text key = {.arena = arena};
    for (size_t k = 0; k < binding.width; k++) {
        int position = is_intercept(selection, k)
                           ? COLUMN_OF_ONES
                           : require_column(wanted, header, selection->keys[k]);
        bool is_ones = position == COLUMN_OF_ONES;
        binding.columns[k] = is_ones ? position : use_column(arena, layout, header, position);
        text_printf(&key, "%s%s", k ? "," : "", is_ones ? "1" : header->names[position]);
    }
    binding.key = text_string(&key);
    PUSH(arena, &layout->bindings, binding);
}

static void declare_labels(CsvLayout *layout, const Wanted *wanted, const Header *header,
                           const suffice_read_options *options) {
    for (size_t i = 0; i < options->label_column_count; i++) {
        int position = find_column(wanted, header, options->label_columns[i]);
        for (size_t c = 0; c < layout->columns.count; c++)
            layout->columns.items[c].is_declared |=
                (int)layout->columns.items[c].position == position;
    }
}

/* A name that no column has may be a parameter's, so a likely typo is only pointed out. */
static const char *find_typo(Arena *arena, const CsvLayout *layout, const Wanted *wanted,
                             const Header *header) {
    for (size_t k = 0; k < wanted->keys.count; k++) {
        const char *key = wanted->keys.items[k], *folded = name_fold(wanted->arena, key);
        if (strlen(key) < SHORTEST_TYPO || find_column(wanted, header, key) >= 0)
            continue;
        const char *nearest = text_nearest(folded, header->folded, header->count);
        for (size_t i = 0; i < header->count; i++)
            if (header->folded[i] == nearest && !layout->is_wanted[i])
                return arena_printf(arena, "it has no column '%s'; did you mean '%.60s'?", key,
                                    header->names[i]);
    }
    return NULL;
}

CsvLayout csv_find_header(Arena *arena, Bytes head, const char *path,
                          const suffice_selection *selections, size_t count,
                          const suffice_read_options *options) {
    Arena *scratch = arena_create(arena);
    Wanted wanted = collect_wanted(scratch, selections, count);
    Candidate row = choose_row(&wanted, head, path, options);
    if (row.matches == 0) { /* the message should suggest a column, not a title */
        wanted.allows_typos = true;
        row = choose_row(&wanted, head, path, options);
    }
    CsvLayout layout = {
        .source = {.path = path},
        .separator = row.separator,
        .width = row.width,
        .named_width = row.named_width,
        .body = (size_t)(row.text.start + row.text.length - head.start),
        .body_line = row.next_line,
        .is_wanted = NEW_ARRAY(arena, bool, row.width),
    };
    layout.names = read_names(arena, &row);
    Header header = header_of(scratch, &layout, csv_position(&layout, row.line));
    for (size_t i = 0; i < count; i++)
        bind(arena, &layout, &wanted, &header, &selections[i]);
    declare_labels(&layout, &wanted, &header, options);
    layout.typo = find_typo(arena, &layout, &wanted, &header);
    arena_destroy(scratch);
    return layout;
}
