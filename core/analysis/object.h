/* The object that a pointer points into, and whether other pointers can reach that object.

   An object is named by the node that gives its address. The answers are worked out when first
   asked for, and follow every later edit. They only ever get more cautious, until the pass ends. */
#ifndef LDAG_ANALYSIS_OBJECT_H
#define LDAG_ANALYSIS_OBJECT_H

#include "core/graph/module.h"

typedef enum ObjectKind {
  OBJECT_UNKNOWN,  /* Anything that has escaped. Its node is 0. */
  OBJECT_ARGUMENT, /* What a parameter points into: older than anything that this call makes. */
  OBJECT_VARIABLE, /* A global. */
  OBJECT_LOCAL,    /* A slot or a `byval` parameter, which ends with the call. */
  OBJECT_UNIQUE    /* A `noalias` parameter or result, or a dynamic alloca. */
} ObjectKind;

ObjectKind object_kind(const Function *function, NodeId object);
/* The object of an address, or 0. Once types are legal it is always 0, as a pointer can no longer
   be told from an integer. */
NodeId object_of_address(Function *function, NodeId address);
/* False only for a local or unique object that no pointer reaches but those that are known to. */
bool object_escapes(Function *function, NodeId object);
/* The variable, if it is one that never changes; else NULL. */
const Symbol *object_constant(const Function *function, NodeId object);
/* How many bytes can be accessed at the object's address at any time, and their alignment. */
uint64_t object_size(const Function *function, NodeId object, unsigned *alignment_log2);

/* The `HINT_` bits of a call and of its callee together. */
uint32_t call_hints(const Function *function, NodeId call);
/* The same for the `PART_` bits of the argument that is this operand. */
unsigned call_argument_flags(const Function *function, NodeId call, uint32_t operand);

#endif
