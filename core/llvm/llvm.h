/* LLVM IR as text, in and out. */
#ifndef LDAG_LLVM_LLVM_H
#define LDAG_LLVM_LLVM_H

#include "core/graph/module.h"
#include "core/support/buffer.h"

/* Fills an initialised module, or fails with `FILE:LINE:COLUMN: message`. `text[size]` must be
   zero, and nothing points into `text` afterwards. Bodies are stored as written: nothing is folded
   or shared. Each is built in `work`, whose scratch arena is reset for it; `temporary` is for what
   lasts the whole file. If the text is a mapped file, its pages go back as they are passed. */
void llvm_read(Module *module, const char *text, size_t size, bool is_mapped, Function *work,
               Arena *temporary);

/* A module is printed as its functions with bodies, one by one, and then everything else. */
typedef struct LlvmPrinter LlvmPrinter;
LlvmPrinter *llvm_print_begin(Module *module, Buffer *text);
/* Any function whose types are not legal yet. Printing rewrites it, so it must be a copy. */
void llvm_print_function(LlvmPrinter *printer, Function *function);
void llvm_print_end(LlvmPrinter *printer);

#endif
