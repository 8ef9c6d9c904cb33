/* The steps of `lower_types` and `lower_convention`, and what they share. Private to core/lower. */
#ifndef LDAG_LOWER_STEPS_H
#define LDAG_LOWER_STEPS_H

#include "core/graph/build.h"
#include "core/graph/constant.h"
#include "core/graph/module.h"
#include "core/lower/lower.h"
#include "core/target/assembly.h"

/* The integer that holds a pointer, or the type itself. */
static inline Type lower_address_type(Type type) {
  return type_is_pointer(type) ? type_with_lane(type, TYPE_I64) : type;
}

/* In the order in which they run. Each may make what only a later one can handle. */

/* Where the target lacks the step of a reduction, makes each step a node that a rule can see. */
void lower_reduction_steps(Function *function, NodeId reduction);
/* Likewise each lane of an operation on vectors of long floats. It leaves any other node alone. */
void lower_long_lanes(Function *function, NodeId node);
/* Whether the node computes with an unusual float as the target cannot, and whether it would be
   done lane by lane though its vectors fit in registers. */
bool lower_float_needs_rule(const Function *function, NodeId node);
bool lower_vector_needs_rule(const Function *function, NodeId node);
/* Asks the rules about the listed nodes and all from `first` on, those that they make included. */
void lower_by_rules(Function *function, LowerRules rules, Pending pending, IndexList nodes,
                    NodeId first);
/* Leaves only the floats that the target has registers for. */
void lower_floats(Function *function);
/* Leaves only the vectors that the target has registers and instructions for. */
void lower_vectors(Function *function);
void lower_aligned_slots(Function *function);
/* These replace one node, and may split its block. */
void lower_switch_to_compares(Function *function, NodeId node);
void lower_atomic(Function *function, NodeId node);
/* wide_atomics.c: an atomic load or a `cmpxchg` of an i128. */
void lower_wide_atomic(Function *function, NodeId node);
void lower_wide_division(Function *function, NodeId node);
void lower_block_operation(Function *function, NodeId node, uint32_t most_pieces);
void lower_aligned_alloca(Function *function, NodeId node);
/* Leaves only i1, i32 and i64. */
void lower_integers(Function *function);

/* The one constant of `type` that has the same bits. */
NodeId lower_retyped_constant(Function *function, NodeId constant, Type type);

/* stack.c: sets each slot's exposure, as the function's stack protector rates it. Returns whether
   the function needs a canary. */
bool lower_rate_exposure(Function *function);

/* call.c */

bool lower_returns_twice(const Function *function, NodeId call);
_Noreturn void lower_refuse_intrinsic(const Function *function, NodeId node, Type type);
bool lower_passes_vectors(const Signature *signature);
/* Makes a call at the cursor, and gives the value of each result part. */
NodeId lower_make_call(Function *function, unsigned flags, SignatureId signature,
                       const NodeId *operands, NodeId *results);

/* Gives the users of its results these values, and removes it. */
void lower_replace_call(Function *function, NodeId call, const NodeId *results, uint32_t count);

/* assembly.c, constraints.c */

/* Before any type changes. */
void lower_assembly_operands(Function *function);
/* Fills in the places and the sets of a use that has its statement. */
void lower_meet_constraints(Function *function, NodeId call, AssemblyUse *use);
void lower_assembly_site(Function *function, NodeId call);
/* Once it is known whether the function keeps a frame pointer. */
void lower_check_assembly(const Function *function);

/* tail_calls.c */

/* The `ret` that ends the block of a call in tail position; else 0. No effect lies between them. */
NodeId lower_tail_return(const Function *function, NodeId call);
/* The call of which that is so, or 0. */
NodeId lower_tail_call(const Function *function, NodeId ret);
/* Whether the operands of the `ret` are exactly the call's results. */
bool lower_returns_all_results(const Function *function, NodeId ret, NodeId call);

/* Shorthands for making nodes at the cursor. */

static inline NodeId make_unary(Function *function, Opcode op, NodeId value) {
  return graph_unary(function, op, node_type(function, value), value);
}
static inline NodeId make_narrowed(Function *function, Opcode op, NodeId value, unsigned bits) {
  return graph_make(function, &(Draft){.op = (uint16_t)op,
                                       .type = node_type(function, value),
                                       .attribute = bits,
                                       .count = 1,
                                       .operands = &value});
}
static inline NodeId make_ternary(Function *function, Opcode op, NodeId first, NodeId second,
                                  NodeId third) {
  return graph_make(function, &(Draft){.op = (uint16_t)op,
                                       .type = node_type(function, first),
                                       .count = 3,
                                       .operands = (NodeId[]){first, second, third}});
}
static inline NodeId make_load(Function *function, Opcode op, Type type, NodeId address,
                               uint32_t access, unsigned flags) {
  return graph_make(function, &(Draft){(uint16_t)op, (uint16_t)flags, type, access, 1, &address});
}
static inline NodeId make_store(Function *function, NodeId value, NodeId address, uint32_t access,
                                unsigned flags) {
  return graph_make(function, &(Draft){OP_STORE, (uint16_t)flags, TYPE_VOID, access, 2,
                                       (NodeId[]){value, address}});
}
/* Ends the cursor's block, or leaves its successors to the caller. */
static inline NodeId make_terminator(Function *function, Opcode op, NodeId operand) {
  return graph_append(function,
                      &(Draft){.op = (uint16_t)op, .count = operand != 0, .operands = &operand});
}

/* exceptions.c, for a function that has a personality. */

/* Before types are made legal, so that no conversion for a phi lands after an invoked call. */
void lower_prepare_unwinding(Function *function);
/* Before the convention: whether the personality must be called even if there is no pad. */
bool lower_needs_handlers(const Function *function);
/* After it. */
void lower_unwinding(Function *function, bool needs_handlers);

#endif
