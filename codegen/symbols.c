#include "codegen/symbols.h"

#include <fcntl.h>
#include <inttypes.h>
#include <llvm-c/Object.h>
#include <llvm-c/OrcEE.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool symbols_wanted(void) {
    const char *setting = secure_getenv("SUFFICE_SYMBOLS");
    return setting && *setting && strcmp(setting, "0") != 0;
}

static LLVMOrcObjectLayerRef create_layer(void *context, LLVMOrcExecutionSessionRef session,
                                          const char *triple) {
    (void)context;
    (void)triple;
    LLVMOrcObjectLayerRef layer =
        LLVMOrcCreateRTDyldObjectLinkingLayerWithSectionMemoryManager(session);
    LLVMOrcRTDyldObjectLinkingLayerRegisterJITEventListener(layer,
                                                            LLVMCreateGDBRegistrationListener());
    return layer;
}

LLVMOrcLLJITBuilderRef symbols_jit_builder(void) {
    LLVMOrcLLJITBuilderRef builder = LLVMOrcCreateLLJITBuilder();
    LLVMOrcLLJITBuilderSetObjectLinkingLayerCreator(builder, create_layer, NULL);
    return builder;
}

static bool is_exported(LLVMSymbolIteratorRef symbol, const char *prefix) {
    return LLVMGetSymbolSize(symbol) > 0 &&
           strncmp(LLVMGetSymbolName(symbol), prefix, strlen(prefix)) == 0;
}

static const char *short_name(LLVMSymbolIteratorRef symbol, const char *prefix) {
    const char *name = LLVMGetSymbolName(symbol);
    return is_exported(symbol, prefix) && name[strlen(prefix)] ? name + strlen(prefix) + 1 : name;
}

/* An object's functions are in one section, so they keep their distances. */
static void write_map(int map, LLVMBinaryRef binary, LLVMOrcLLJITRef orc, const char *prefix) {
    LLVMSectionIteratorRef section = LLVMObjectFileCopySectionIterator(binary);
    LLVMSymbolIteratorRef symbol = LLVMObjectFileCopySymbolIterator(binary);
    while (!is_exported(symbol, prefix))
        LLVMMoveToNextSymbol(symbol);
    LLVMOrcExecutorAddress address = 0;
    LLVMConsumeError(LLVMOrcLLJITLookup(orc, &address, LLVMGetSymbolName(symbol)));
    uint64_t base = address - LLVMGetSymbolAddress(symbol);
    LLVMMoveToContainingSection(section, symbol);
    LLVMDisposeSymbolIterator(symbol);

    symbol = LLVMObjectFileCopySymbolIterator(binary);
    for (; !LLVMObjectFileIsSymbolIteratorAtEnd(binary, symbol); LLVMMoveToNextSymbol(symbol))
        if (LLVMGetSymbolSize(symbol) > 0 && LLVMGetSectionContainsSymbol(section, symbol))
            dprintf(map, "%" PRIx64 " %" PRIx64 " %s\n", base + LLVMGetSymbolAddress(symbol),
                    LLVMGetSymbolSize(symbol), short_name(symbol, prefix));
    LLVMDisposeSymbolIterator(symbol);
    LLVMDisposeSectionIterator(section);
}

void symbols_tell_perf(LLVMOrcLLJITRef orc, Image object, const char *prefix) {
    char path[sizeof "/tmp/perf-2147483647.map"];
    (void)snprintf(path, sizeof path, "/tmp/perf-%d.map", (int)getpid());
    int map = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (map < 0)
        return;
    LLVMMemoryBufferRef buffer =
        LLVMCreateMemoryBufferWithMemoryRange(object.bytes, object.length, "code", false);
    char *message = NULL;
    LLVMBinaryRef binary = LLVMCreateBinary(buffer, NULL, &message);
    if (binary) {
        write_map(map, binary, orc, prefix);
        LLVMDisposeBinary(binary);
    }
    LLVMDisposeMessage(message);
    LLVMDisposeMemoryBuffer(buffer);
    close(map);
}
