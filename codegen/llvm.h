/* The LLVM C API, what differs in it between versions 19 and 22, and the rules for calling it. */
#ifndef CODEGEN_LLVM_H
#define CODEGEN_LLVM_H

#include <llvm-c/Core.h>
#include <llvm-c/Error.h>
#include <llvm-c/TargetMachine.h>
#include <llvm/Config/llvm-config.h>

#include "codegen/codegen.h"

/* From 22, a masked load or store takes its alignment as an attribute of the address. */
enum { LLVM_MASKED_ACCESS_HAS_ALIGNMENT_OPERAND = LLVM_VERSION_MAJOR < 22 };

/* Consumes the error, and gives its message in the arena; NULL for success. */
const char *llvm_error_text(Arena *arena, LLVMErrorRef error);
/* Moves a message that LLVM allocated into the arena. */
const char *llvm_take_message(Arena *arena, char *message);
Image llvm_take_buffer(Arena *arena, LLVMMemoryBufferRef buffer);

/* All use of LLVM goes between these two. A fork waits until no thread is there, as the child would
 * inherit that thread's locks. */
void llvm_enter(void);
void llvm_leave(void);
/* A child arena that stays between them for as long as it lives. */
Arena *llvm_scratch(Arena *parent);

#endif
