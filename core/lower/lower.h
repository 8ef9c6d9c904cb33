/* The steps between the early and the late phase that are not rules. */
#ifndef LDAG_LOWER_LOWER_H
#define LDAG_LOWER_LOWER_H

#include "core/graph/graph.h"

/* Makes one slot of locals that their lifetime markers keep apart. */
extern const struct Builtin builtin_share_slots;
/* Gives a `ret` of its own to each call marked `tail` that reaches one through jumps. */
extern const struct Builtin builtin_expose_tail_calls;
/* Adds the canary and its checks to a function that asks for them. */
extern const struct Builtin builtin_protect_stack;
/* Gives each condition of a branch a branch of its own. */
extern const struct Builtin builtin_split_branches;
/* Makes searches, bit tests and jump tables of the switches on up to 64 bits. */
extern const struct Builtin builtin_expand_switches;
/* Makes loads and stores of each short `memcpy`, `memmove` and `memset`. */
extern const struct Builtin builtin_inline_block_operations;

enum { MAX_BLOCK_PIECES = 64 };

/* The rules of the lower phase. `rewrite` tries them on a node, and returns whether one fired.
   `report_cycle` fails, naming those that fired last. */
typedef struct LowerRules {
  bool (*rewrite)(void *user, Function *function, NodeId node);
  void (*report_cycle)(void *user, const Function *function);
  void *user;
} LowerRules;

/* Rewrites every value and signature in types that the target has registers for. A switch that is
   still there becomes a compare for each case, and a block operation a call. Afterwards:
     - a pointer is an i64, though `ptradd` stays;
     - i1 is made only by compares, overflow tests, `band`, `bor`, `bxor`, `select`, `trunc`,
       `freeze` and phis, and is used only by those (not compares), by extensions and by `br`;
     - narrow memory is reached by extending loads and truncating stores of 8, 16 or 32 bits;
     - integer arguments and results have at least the target's `argument_bits`;
     - `undef` and `poison` are operands of phis, calls, `ret` and lane operations only;
     - an operation on vectors is legal, or has a rule in the lower phase. */
void lower_types(Function *function, LowerRules rules);

/* Applies the target's convention to parameters, calls, returns and variadic operations, and makes
   `function->frame`. It follows the lower phase, which may add calls. A struct that takes more
   than `copy_pieces` loads is copied by a call. */
void lower_convention(Function *function, uint32_t copy_pieces);

#endif
