/* Spellings that the reader and the printer share. */
#ifndef LDAG_LLVM_NAMES_H
#define LDAG_LLVM_NAMES_H

#include "core/graph/access.h"
#include "core/graph/module.h"

extern const char *const llvm_ordering_names[ORDERING_SEQUENTIAL + 1];
extern const char *const llvm_thread_model_names[THREAD_LOCAL_EXEC + 1];
extern const char *const llvm_code_model_names[CODE_MODEL_LARGE + 1];
/* By a symbol's `SYMBOL_ONE_DEFINITION` and `SYMBOL_LINK_ONCE` bits, shifted down. */
extern const char *const llvm_weak_names[4];
_Static_assert(SYMBOL_LINK_ONCE == 2 * SYMBOL_ONE_DEFINITION, "the two bits index the names");
/* By bit of `Symbol.sanitizer_properties`. */
extern const char *const llvm_sanitizer_names[3];
/* By opcode, or NULL: the intrinsic that means the same, without `llvm.` and its types. */
extern const char *const llvm_intrinsic_names[OP_COUNT];
/* By opcode, or NULL: the operation of `atomicrmw` that is it, or that applies it. */
extern const char *const llvm_update_names[OP_COUNT];

#endif
