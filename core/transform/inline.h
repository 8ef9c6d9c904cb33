/* Puts a callee's body in the place of a call. Whether that pays is for scripts to say. */
#ifndef LDAG_TRANSFORM_INLINE_H
#define LDAG_TRANSFORM_INLINE_H

#include "core/graph/module.h"
#include "core/transform/copy.h"

/* The function that an address, or a call, names; or 0. */
SymbolId inline_function_at(const Function *caller, NodeId node);
SymbolId inline_callee(const Function *caller, NodeId call);
/* The body that is certain to be what runs when the symbol is called, or NULL. */
const Function *inline_body(const Module *module, SymbolId symbol);

/* An analysed copy of that body, which lasts until the next is asked for. */
const Function *inline_unpack(Function *caller, SymbolId callee);

/* These say why inlining would be wrong, or give NULL. The first includes the second. */
const char *inline_check_call(const Function *caller, NodeId call);
const char *inline_check_signature(const Function *caller, NodeId call);
/* The body must not be packed. */
const char *inline_check_body(const Function *body);

/* The caller is `copier->to`. `body` is another function, analysed, and both checks have passed.
   Returns the block in which the code after the call now is; that code has moved there. */
BlockId inline_call(Copier *copier, NodeId call, const Function *body);

/* A rule only asks for a call to be inlined, since edges do not change while rules run. The check
   is both of the above, and honours `noinline`. */
const char *inline_check_request(Function *caller, NodeId call);
void inline_request(Function *caller, NodeId call);
void inline_requested(Function *caller);

/* inline_unwind.c. `blocks` are the callee's, and `site` ends in the `invoke` of its call.
   `saved_stack` is the stack to go back to, or 0. */
void inline_unwinding(Function *function, BlockId site, const IndexList *blocks,
                      NodeId saved_stack);

#endif
