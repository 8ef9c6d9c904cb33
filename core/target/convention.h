/* Calling conventions. After the lower phase, when all types are legal, the core hands the target
   each parameter list, call, return and variadic operation to rewrite in terms of registers and
   stack slots. The nodes that it makes must be legal, but for `memcpy`, which the core expands. */
#ifndef LDAG_TARGET_CONVENTION_H
#define LDAG_TARGET_CONVENTION_H

#include "core/graph/module.h"
#include "core/target/target.h"

/* The attribute of `abi_call`, `abi_tail_call` and `abi_return` is an index into `Frame.sites`.
   A call's operand 0 is its callee: with `NO_REGISTER`, a `global_address` stays as it is and any
   other value takes any register (for a tail call, any that is not callee-saved). */
typedef struct Site {
  const Register *registers; /* Where each operand must be. */
  uint32_t notes;            /* The convention's own, for the encoder. */
} Site;

/* A value in a register, at a site. */
typedef struct Passed {
  NodeId value;
  Register where;
} Passed;

/* What the convention and the allocator learn about a function's frame. */
typedef struct Frame {
  LIST(Site) sites;
  uint64_t outgoing_bytes; /* The most that any call needs at the stack pointer. */
  uint64_t incoming_bytes; /* Of the function's own arguments on the stack. */
  bool has_calls;          /* Tail calls aside. */
  bool has_dynamic_alloca;
  /* Asked for, or needed for dynamic or over-aligned slots, or for `frameaddress`. */
  bool uses_frame_pointer;
  void *target_data;
} Frame;

typedef struct Convention {
  /* The cursor is at the top of the entry block. Gives the value of each argument part. */
  void (*receive)(Function *function, const Signature *signature, NodeId *values);
  /* The cursor is at the `call`, which the core removes afterwards. Gives the value of each result
     part. If `tail` is set, only a return of those follows: the target may then make an
     `abi_tail_call` instead, and return true. */
  bool (*call)(Function *function, NodeId call, const Signature *signature, bool tail,
               NodeId *results);
  /* The cursor is at the `ret`, `va_start` or `va_copy`, which the core removes afterwards. */
  void (*leave)(Function *function, NodeId ret, const Signature *signature);
  void (*start_variadic)(Function *function, NodeId list);
  void (*copy_variadic)(Function *function, NodeId to, NodeId from);
  /* Whether the results fit in registers. If not, the core returns them through memory. */
  bool (*can_return)(const Signature *signature);
} Convention;

/* For conventions. A call destroys every register that is not callee-saved. */

/* Makes an `abi_call`, `abi_tail_call` or `abi_return` at the cursor. */
NodeId convention_site(Function *function, Opcode op, const Passed *operands, uint32_t count);
/* The value that is in a register on entry (`call` is 0) or right after an `abi_call`. It is an
   `abi_incoming` whose attribute is the register, and is placed there whatever the cursor. */
NodeId convention_incoming(Function *function, NodeId call, Register where, Type type);

#endif
