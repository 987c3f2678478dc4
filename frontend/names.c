/* Variables, modules and imports. */
#include <string.h>

#include "frontend/control.h"

Frame *frame_create(Lowering *lw, const Scope *scope, Frame *parent, Namespace *module) {
    Frame *frame = NEW(lw->arena, Frame);
    *frame = (Frame){.scope = scope, .parent = parent, .module = module};
    frame->flow = make_cell(lw, NULL, make_flow(lw, FLOW_NORMAL, NULL));
    frame->result = make_cell(lw, NULL, &UNUSED);
    size_t count = scope ? scope->symbols.count : 0;
    spend(lw, count / 4);
    frame->cells = NEW_ARRAY(lw->arena, Cell, count);
    for (size_t i = 0; i < count; i++)
        frame->cells[i] =
            (Cell){.birth = lw->clock, .frame = frame, .name = scope->symbols.items[i]->name};
    return frame;
}

Namespace *namespace_create(Lowering *lw, const char *name, const Unit *unit) {
    Namespace *module = NEW(lw->arena, Namespace);
    *module = (Namespace){.name = name, .unit = unit, .cells = {.arena = lw->arena}};
    module->is_library = unit != &lw->module->unit;
    module->frame = frame_create(lw, NULL, NULL, module);
    return module;
}

Cell *namespace_cell(Lowering *lw, Namespace *module, const char *name) {
    Cell *cell = map_get(&module->cells, name, strlen(name));
    if (!cell) {
        cell = NEW(lw->arena, Cell);
        cell->name = name;
        map_put(&module->cells, name, strlen(name), cell);
    }
    return cell;
}

static bool has_prefix(const char *name, const char *package) {
    size_t length = strlen(package);
    return strncmp(name, package, length) == 0 && (name[length] == '.' || !name[length]);
}

/* NULL if the library has no such module. */
static const Value *import_library(Lowering *lw, const char *name) {
    if (has_prefix(name, "jax.numpy") || has_prefix(name, "jax.scipy"))
        name += strlen("jax.");
    const Value *known = map_get(&lw->modules, name, strlen(name));
    if (known)
        return known;
    const Unit *unit = library_unit(lw->units, name);
    if (!unit && strcmp(name, "_core") != 0 && strcmp(name, "jax") != 0 &&
        strcmp(name, "scipy") != 0)
        return NULL;
    Value *value = value_create(lw, VALUE_MODULE);
    value->module = namespace_create(lw, name, unit);
    map_put(&lw->modules, name, strlen(name), value);
    return value;
}

static const Value *make_foreign(Lowering *lw, const char *name) {
    Value *value = value_create(lw, VALUE_FOREIGN);
    value->text = name;
    return value;
}

void execute_aside(Lowering *lw, Frame *frame, const Syntax *statement) {
    Place place = lw->place;
    Region *region = lw->graph->current;
    lw->place.frame = frame;
    lw->place.side = NULL;
    lw->graph->current = lw->graph->root;
    execute(lw, statement);
    lw->graph->current = region;
    lw->place = place;
}

static const Value *find_member(Lowering *lw, const Namespace *module, const char *name);

static const Value *find_starred(Lowering *lw, const Namespace *module, const char *name) {
    const Value *found = NULL;
    for (size_t i = module->starred.count; !found && name[0] != '_' && i-- > 0;)
        found = find_member(lw, module->starred.items[i]->module, name);
    return found;
}

/* The earlier imports are searched first, and each is parsed only when its turn comes. */
static const Value *search_library_stars(Lowering *lw, const Unit *unit, const Binding *star,
                                         const char *name) {
    if (!star || name[0] == '_')
        return NULL;
    const Value *found = search_library_stars(lw, unit, star->earlier, name);
    if (found)
        return found;
    return library_find(lw, unit->block->children[star->statement]->children[0]->text, name);
}

static const Value *find_member(Lowering *lw, const Namespace *module, const char *name) {
    Cell *cell = namespace_cell(lw, (Namespace *)module, name);
    /* UNUSED marks a search in progress, which a cycle of imports comes back to. */
    if (cell->value || !module->is_library)
        return cell->value == &UNUSED ? NULL : cell->value;
    if (!module->unit)
        return cell->value = strcmp(module->name, "_core") == 0 ? intrinsic_find(lw, name) : NULL;
    cell->value = &UNUSED;
    const Binding *binding = unit_bindings(module->unit, name);
    if (!binding)
        return cell->value =
                   search_library_stars(lw, module->unit, unit_bindings(module->unit, "*"), name);
    execute_aside(lw, module->frame,
                  library_statement(lw->units, module->unit, binding->statement));
    /* The types that it imports for its annotations do not exist. */
    if (cell->value && cell->value->kind == VALUE_POISON)
        cell->value = NULL;
    return cell->value;
}

const Value *namespace_find(Lowering *lw, const Namespace *module, const char *name) {
    const char *path = arena_printf(lw->arena, "%s.%s", module->name, name);
    const Value *found = import_library(lw, path);
    if (!found)
        found = find_member(lw, module, name);
    return found || module->unit || module->name[0] == '_' ? found : make_foreign(lw, path);
}

const Value *library_find(Lowering *lw, const char *module, const char *name) {
    const Value *found = import_library(lw, module);
    return found ? find_member(lw, found->module, name) : NULL;
}

const Value *library_get(Lowering *lw, const char *module, const char *name) {
    const Value *found = library_find(lw, module, name);
    if (!found)
        REFUSE(lw, INTERNAL, "the library lacks %s.%s", module, name);
    return found;
}

static void list_library_names(Lowering *lw, const Unit *unit, Names *names, int depth) {
    for (size_t i = 0; unit && depth < 3 && i < unit->block->count; i++) {
        const Syntax *statement = unit->block->children[i];
        const char *name =
            statement->kind == SYNTAX_ASSIGN ? statement->children[1]->text : statement->text;
        if (name && name[0] == '*')
            list_library_names(lw, library_unit(lw->units, statement->children[0]->text), names,
                               depth + 1);
        else if (name && name[0] != '_')
            PUSH(lw->arena, names, name);
    }
}

static const char *suggest(Lowering *lw, const char *name, const Names *names) {
    const char *nearest = text_nearest(name, names->items, names->count);
    return nearest && strcmp(nearest, name) != 0
               ? arena_printf(lw->arena, "; did you mean '%s'?", nearest)
               : "";
}

static const char *missing_member(Lowering *lw, const Namespace *module, const char *name) {
    Names names = {0};
    list_library_names(lw, module->unit, &names, 0);
    return arena_printf(lw->arena, "%s.%s is not in Suffice's library%s", module->name, name,
                        suggest(lw, name, &names));
}

void refuse_member(Lowering *lw, const Namespace *module, const char *name) {
    REFUSE(lw, UNSUPPORTED, "%s", missing_member(lw, module, name));
}

void execute_import(Lowering *lw, const Syntax *import) {
    const char *path = import->children[0]->text;
    const char *member = import->children[1] ? import->children[1]->text : NULL;
    const Value *value = import_library(lw, path);
    if (member && member[0] == '*') {
        if (value)
            PUSH(lw->arena, &lw->place.frame->module->starred, value);
        return;
    }
    if (!value) {
        value = make_foreign(lw, member ? arena_printf(lw->arena, "%s.%s", path, member) : path);
    } else if (member) {
        const Namespace *module = value->module;
        value = namespace_find(lw, module, member);
        if (!value)
            value = make_poison(lw, SUFFICE_ERROR_UNSUPPORTED, NULL, "%s",
                                missing_member(lw, module, member));
    }
    cell_set(lw, variable_cell(lw, import->text), value);
}

/* The meaning of a name that the module does not bind, or NULL. */
static const Value *find_unprefixed(Lowering *lw, const Namespace *module, const char *name) {
    const Value *found = find_starred(lw, module, name);
    if (!found && strcmp(name, "__name__") == 0)
        return make_string(lw, module->name);
    if (!found && name[0] != '_' && !module->is_library && lw->module->is_expression)
        found = library_find(lw, "_expression", name);
    if (!found && name[0] != '_')
        found = library_find(lw, "_builtins", name);
    if (found || module->unit->has_imports || name[0] == '_')
        return found;
    found = library_find(lw, "numpy", name);
    if (!found)
        found = library_find(lw, "scipy.special", name);
    return found ? found : library_find(lw, "suffice", name);
}

/* NULL for a name of the module's. */
static Cell *local_cell(const Lowering *lw, const char *name) {
    for (const Frame *frame = lw->place.frame; frame->scope; frame = frame->parent) {
        if (frame->scope->kind == SCOPE_CLASS && frame != lw->place.frame)
            continue;
        const Symbol *symbol = scope_find(frame->scope, name);
        if (symbol && (symbol->flags & NAME_GLOBAL))
            return NULL;
        if (symbol && symbol_is_local(symbol))
            return &frame->cells[symbol->index];
    }
    return NULL;
}

Cell *variable_cell(Lowering *lw, const char *name) {
    Cell *cell = local_cell(lw, name);
    return cell ? cell : namespace_cell(lw, lw->place.frame->module, name);
}

static _Noreturn void refuse_name(Lowering *lw, const char *name) {
    const Namespace *module = lw->place.frame->module;
    if (module->is_library)
        REFUSE(lw, INTERNAL, "the library's %s uses the undefined name '%s'", module->name, name);
    Names names = {0};
    for (const Frame *frame = lw->place.frame; frame->scope; frame = frame->parent)
        for (size_t i = 0; i < frame->scope->symbols.count; i++)
            if (frame->cells[i].value)
                PUSH(lw->arena, &names, frame->cells[i].name);
    list_library_names(lw, module->unit, &names, 0);
    list_library_names(lw, library_unit(lw->units, "_builtins"), &names, 0);
    if (!module->unit->has_imports) {
        list_library_names(lw, library_unit(lw->units, "numpy"), &names, 0);
        list_library_names(lw, library_unit(lw->units, "scipy.special"), &names, 0);
    }
    const char *hint = suggest(lw, name, &names);
    if (strcmp(name, "np") == 0)
        hint = "; import numpy as np";
    else if (library_find(lw, "numpy", name))
        hint = "; import it from numpy";
    REFUSE(lw, NAME, "the name '%s' is not defined%s", name, hint);
}

const Value *variable_read(Lowering *lw, const char *name) {
    const Frame *frame = lw->place.frame;
    const Cell *cell = local_cell(lw, name);
    if (cell && cell->value)
        return usable(lw, cell->value);
    if (cell && frame->scope->kind != SCOPE_CLASS)
        REFUSE(lw, NAME, "the local variable '%s' is read before it is assigned", name);
    const Value *value = find_member(lw, frame->module, name);
    if (!value)
        value = find_unprefixed(lw, frame->module, name);
    if (!value)
        refuse_name(lw, name);
    return usable(lw, value);
}

void refuse_foreign(Lowering *lw, const Value *foreign) {
    REFUSE(lw, UNSUPPORTED,
           "%s is outside the language, which has numpy, math, scipy.special, scipy.stats and "
           "scipy.linalg",
           foreign->text);
}
