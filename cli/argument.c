#include "argument.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

static bool is_file(const char *path) { return strcmp(path, "-") == 0 || access(path, F_OK) == 0; }

/* Such as f64 or i32[n,8]. The library judges the details. */
static bool is_type(const char *text) {
    size_t length = strcspn(text, "[");
    for (int dtype = SUFFICE_BOOL; dtype <= SUFFICE_F64; dtype++) {
        const char *name = suffice_dtype_name((suffice_dtype)dtype);
        if (strlen(name) == length && strncmp(text, name, length) == 0)
            return true;
    }
    return isalpha((unsigned char)*text) && text[length] && !strpbrk(text, "./:");
}

static bool looks_like_path(const char *text) {
    const char *dot = strrchr(text, '.');
    return dot && isalpha((unsigned char)dot[1]);
}

/* Both a path and a column may hold colons, so look for the split that names a file. */
static const char *find_keys(const char *text) {
    for (const char *colon = strchr(text, ':'); colon; colon = strchr(colon + 1, ':'))
        if (is_file(format_text("%.*s", (int)(colon - text), text)))
            return colon;
    return is_file(text) ? NULL : strrchr(text, ':');
}

ParsedArgument argument_parse(const CommandLine *line, const char *word) {
    if (!is_binding(word))
        usage_error(line, "'%s' is not an argument of the form NAME=VALUE", word);
    const char *value = strchr(word, '=') + 1;
    const char *name = format_text("%.*s", (int)(value - 1 - word), word);
    ParsedArgument parsed = {.argument.name = name};
    if (!*value)
        usage_error(line, "'%s' has no value after its '='", name);
    if (is_type(value)) {
        parsed.argument.kind = SUFFICE_ARGUMENT_TYPE;
        parsed.argument.text = value;
        return parsed;
    }

    const char *colon = find_keys(value);
    const char *path = colon ? format_text("%.*s", (int)(colon - value), value) : value;
    bool is_bracketed_path = strchr("[(", *value) && is_file(path);
    if (!is_bracketed_path && literal_parse(value, &parsed.argument))
        return parsed;
    if (!colon && !is_file(path) && !looks_like_path(path))
        die("%s: '%s' is not a number, a list, a type or a file (a string needs its quotes: "
            "%s=\"'text'\")",
            name, value, name);
    parsed.path = path;
    if (colon && colon[1])
        parsed.keys = words_split(colon + 1);
    return parsed;
}

const char *type_of_reals(const suffice_tensor *array) {
    const char *text = "f64";
    for (int axis = 0; axis < array->rank; axis++)
        text = format_text("%s%c%lld", text, axis ? ',' : '[', (long long)array->shape[axis]);
    return format_text("%s]", text);
}
