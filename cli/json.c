/* Results as JSON. Arrays go straight to the stream, so their size costs no memory. */
#include <jansson.h>
#include <stdio.h>
#include <string.h>

#include "output.h"

void print_json_string(const char *text) {
    json_t *string = json_string(text);
    if (!string)
        die("'%s' is not UTF-8 text", text);
    json_dumpf(string, stdout, JSON_ENCODE_ANY);
    json_decref(string);
}

void print_json_strings(const char *const *texts, int64_t count) {
    putchar('[');
    for (int64_t i = 0; i < count; i++) {
        fputs(i ? ", " : "", stdout);
        print_json_string(texts[i]);
    }
    putchar(']');
}

static void print_element(const char *address, suffice_dtype dtype) {
    if (dtype == SUFFICE_BOOL) {
        fputs(*address ? "true" : "false", stdout);
    } else if (dtype == SUFFICE_F32) { /* JSON's readers take every number for a double */
        print_json_real(*(const float *)address);
    } else {
        char text[SUFFICE_ELEMENT_TEXT];
        suffice_tensor element = suffice_tensor_view(address, dtype, 0, NULL);
        suffice_format_element(&element, 0, text);
        bool is_finite = !strstr(text, "nan") && !strstr(text, "inf");
        printf(is_finite ? "%s" : "\"%s\"", text);
    }
}

static void print_from_axis(const suffice_tensor *tensor, int axis, const char *address) {
    if (axis == tensor->rank) {
        print_element(address, tensor->dtype);
        return;
    }
    putchar('[');
    for (int64_t i = 0; i < tensor->shape[axis]; i++) {
        fputs(i ? ", " : "", stdout);
        print_from_axis(tensor, axis + 1, address + (i * tensor->strides[axis]));
    }
    putchar(']');
}

void print_json_tensor(const suffice_tensor *tensor) { print_from_axis(tensor, 0, tensor->data); }

void print_json_real(double value) { print_element((const char *)&value, SUFFICE_F64); }

void print_json_object(const NamedValue *values, size_t count) {
    putchar('{');
    for (size_t i = 0; i < count; i++) {
        fputs(i ? ", " : "", stdout);
        print_json_string(values[i].name);
        fputs(": ", stdout);
        print_json_tensor(&values[i].tensor);
    }
    putchar('}');
}

bool has_labels(const NamedValue *value) {
    for (int axis = 0; axis < value->tensor.rank; axis++)
        if (value->labels[axis])
            return true;
    return false;
}

/* For each axis, its labels or null. */
static void print_json_labels(const NamedValue *value) {
    putchar('[');
    for (int axis = 0; axis < value->tensor.rank; axis++) {
        const char *const *labels = value->labels[axis];
        fputs(axis ? ", " : "", stdout);
        if (labels)
            print_json_strings(labels, value->tensor.shape[axis]);
        else
            fputs("null", stdout);
    }
    putchar(']');
}

void print_json_labels_member(const NamedValue *values, size_t count) {
    size_t labelled = 0;
    for (size_t i = 0; i < count; i++) {
        if (!has_labels(&values[i]))
            continue;
        printf("%s", labelled++ ? ", " : ", \"labels\": {");
        print_json_string(values[i].name);
        printf(": ");
        print_json_labels(&values[i]);
    }
    printf("%s", labelled ? "}" : "");
}
