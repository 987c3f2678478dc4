#include "codegen/llvm.h"

#include <pthread.h>

const char *llvm_take_message(Arena *arena, char *message) {
    arena_defer(arena, (void (*)(void *))LLVMDisposeMessage, message);
    return message;
}

const char *llvm_error_text(Arena *arena, LLVMErrorRef error) {
    if (!error)
        return NULL;
    char *message = LLVMGetErrorMessage(error);
    arena_defer(arena, (void (*)(void *))LLVMDisposeErrorMessage, message);
    return message;
}

Image llvm_take_buffer(Arena *arena, LLVMMemoryBufferRef buffer) {
    arena_defer(arena, (void (*)(void *))LLVMDisposeMemoryBuffer, buffer);
    return (Image){LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer)};
}

/* Readers are the threads inside LLVM, and the writer is one that forks. */
static pthread_rwlock_t inside = PTHREAD_RWLOCK_INITIALIZER;

void llvm_enter(void) { pthread_rwlock_rdlock(&inside); }
void llvm_leave(void) { pthread_rwlock_unlock(&inside); }

static void leave(void *unused) {
    (void)unused;
    llvm_leave();
}

Arena *llvm_scratch(Arena *parent) {
    Arena *scratch = arena_create(parent);
    llvm_enter();
    arena_defer(scratch, leave, NULL);
    return scratch;
}

static void before_fork(void) { pthread_rwlock_wrlock(&inside); }
static void in_child(void) { pthread_rwlock_init(&inside, NULL); }

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(before_fork, llvm_leave, in_child);
}
