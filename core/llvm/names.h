/* Spellings that the reader and the printer share. */
#ifndef LDAG_LLVM_NAMES_H
#define LDAG_LLVM_NAMES_H

#include "core/graph/access.h"
#include "core/graph/module.h"

extern const char *const llvm_ordering_names[ORDERING_SEQUENTIAL + 1];
extern const char *const llvm_thread_model_names[THREAD_LOCAL_EXEC + 1];
/* By opcode, or NULL: the intrinsic that means the same, without `llvm.` and its types. */
extern const char *const llvm_intrinsic_names[OP_COUNT];
/* By opcode, or NULL: the operation of `atomicrmw` that is it, or that applies it. */
extern const char *const llvm_update_names[OP_COUNT];

#endif
