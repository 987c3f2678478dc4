/* A hash of what a module's entry means. Saved statistics hold it, so it must not change from one
 * release to the next: it is taken over words, never over the numbers of our enums. */
#include <string.h>
#include <xxhash.h>

#include "frontend/module.h"

static const char *const WORDS[] = {
    [SYNTAX_NAME] = "name",
    [SYNTAX_INTEGER] = "integer",
    [SYNTAX_REAL] = "real",
    [SYNTAX_BOOLEAN] = "boolean",
    [SYNTAX_STRING] = "string",
    [SYNTAX_NONE] = "none",
    [SYNTAX_ELLIPSIS] = "ellipsis",
    [SYNTAX_FORMAT] = "format",
    [SYNTAX_FIELD] = "field",
    [SYNTAX_TUPLE] = "tuple",
    [SYNTAX_LIST] = "list",
    [SYNTAX_DICT] = "dict",
    [SYNTAX_STARRED] = "*",
    [SYNTAX_DOUBLE_STARRED] = "**",
    [SYNTAX_KEYWORD] = "keyword",
    [SYNTAX_CHAIN] = "chain",
    [SYNTAX_COMPARISON] = "comparison",
    [SYNTAX_OPERATION] = "operation",
    [SYNTAX_AND] = "and",
    [SYNTAX_OR] = "or",
    [SYNTAX_CONDITIONAL] = "conditional",
    [SYNTAX_NAMED] = ":=",
    [SYNTAX_CALL] = "call",
    [SYNTAX_ATTRIBUTE] = "attribute",
    [SYNTAX_SUBSCRIPT] = "subscript",
    [SYNTAX_SLICE] = "slice",
    [SYNTAX_GENERATOR] = "generator",
    [SYNTAX_LIST_OF] = "list of",
    [SYNTAX_DICT_OF] = "dict of",
    [SYNTAX_CLAUSE] = "clause",
    [SYNTAX_LAMBDA] = "lambda",
    [SYNTAX_PARAMETER] = "parameter",
    [SYNTAX_UNSUPPORTED] = "unsupported",
    [SYNTAX_BLOCK] = "block",
    [SYNTAX_DISCARD] = "discard",
    [SYNTAX_ASSIGN] = "assign",
    [SYNTAX_AUGMENTED] = "augmented",
    [SYNTAX_DECLARATION] = "assign",
    [SYNTAX_RETURN] = "return",
    [SYNTAX_BREAK] = "break",
    [SYNTAX_CONTINUE] = "continue",
    [SYNTAX_RAISE] = "raise",
    [SYNTAX_ASSERT] = "assert",
    [SYNTAX_DELETE] = "del",
    [SYNTAX_GLOBAL] = "global",
    [SYNTAX_NONLOCAL] = "nonlocal",
    [SYNTAX_IMPORT] = "import",
    [SYNTAX_IF] = "if",
    [SYNTAX_WHILE] = "while",
    [SYNTAX_FOR] = "for",
    [SYNTAX_WITH] = "with",
    [SYNTAX_TRY] = "try",
    [SYNTAX_FUNCTION] = "def",
    [SYNTAX_CLASS] = "class",
};

static void add_bytes(XXH128_hash_t *hash, const void *bytes, size_t length) {
    XXH128_hash_t next = XXH3_128bits_withSeed(bytes, length, hash->low64);
    next.high64 += hash->high64;
    next.low64 ^= hash->high64;
    *hash = next;
}

static void add_word(XXH128_hash_t *hash, const char *word) { add_bytes(hash, word, strlen(word)); }

/* Annotations and jit decorators say how to compile a function, not what it computes. */
static void add_syntax(XXH128_hash_t *hash, const Syntax *syntax) {
    add_word(hash, syntax ? WORDS[syntax->kind] : "");
    if (!syntax)
        return;
    SyntaxKind kind = syntax->kind;
    if (syntax->text && kind != SYNTAX_ASSERT)
        add_word(hash, syntax->text);
    if (kind == SYNTAX_INTEGER || kind == SYNTAX_REAL || kind == SYNTAX_BOOLEAN)
        add_bytes(hash, &syntax->integer, sizeof syntax->integer);
    if (kind == SYNTAX_OPERATION || kind == SYNTAX_AUGMENTED)
        add_word(hash, operator_spelling(syntax->operation));
    size_t count = kind == SYNTAX_FUNCTION ? 2 : syntax->count;
    for (size_t i = kind == SYNTAX_PARAMETER; i < count; i++)
        add_syntax(hash, syntax->children[i]);
    for (size_t i = 0; kind == SYNTAX_FUNCTION && i < syntax->children[2]->count; i++)
        if (!syntax_is_jit(syntax->children[2]->children[i]))
            add_syntax(hash, syntax->children[2]->children[i]);
    add_word(hash, ")");
}

/* The statements' hashes are summed, so that moving a function changes nothing. Other statements
 * are seeded with their place in the order. */
void module_fingerprint(const Module *module, uint64_t fingerprint[2]) {
    const Unit *unit = &module->unit;
    fingerprint[0] = fingerprint[1] = XXH3_64bits(module->entry_name, strlen(module->entry_name));
    uint64_t order = 0;
    for (size_t i = 0; i < unit->block->count; i++) {
        const Syntax *statement = unit->block->children[i];
        if (!module->reached[i] || statement->kind == SYNTAX_IMPORT)
            continue;
        bool movable =
            statement->kind == SYNTAX_FUNCTION && !unit_bindings(unit, statement->text)->earlier;
        XXH128_hash_t hash = {.low64 = movable ? 0 : ++order};
        add_syntax(&hash, statement);
        fingerprint[0] += hash.low64;
        fingerprint[1] += hash.high64;
    }
}
