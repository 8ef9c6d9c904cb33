/* A call of an intrinsic, and the expansions of those that have no opcode. */
#ifndef LDAG_LLVM_INTRINSICS_H
#define LDAG_LLVM_INTRINSICS_H

#include "core/llvm/reader.h"

enum { MAX_INTRINSIC_ARGUMENTS = 5 };

typedef struct IntrinsicCall {
  Reader *reader;
  const char *name; /* Without `llvm.` and its types. */
  size_t name_length;
  const char *position;
  Opcode op;
  unsigned flags;
  Type type;        /* Of its first result. */
  Type second_type; /* Of its second, which the expansion leaves in `second`. */
  NodeId second;
  uint32_t count;
  NodeId arguments[MAX_INTRINSIC_ARGUMENTS];
  Type types[MAX_INTRINSIC_ARGUMENTS];
} IntrinsicCall;

/* Returns the first result, or 0. The caller checks the results' types. */
typedef NodeId Expansion(IntrinsicCall *call);

/* Fails, saying that the call's types are wrong, unless the condition holds. */
void intrinsic_require(const IntrinsicCall *call, bool condition);
/* An argument that must be a constant integer. */
uint64_t intrinsic_immediate(const IntrinsicCall *call, uint32_t index);

/* expand_float.c */
Expansion expand_library_call, expand_two_results, expand_float_class, expand_canonicalize,
    expand_extreme_number, expand_half_conversion, expand_rounding_mode;

/* expand_vector.c */
Expansion expand_masked_load, expand_masked_store, expand_packed_access, expand_ordered_reduction,
    expand_reverse, expand_step_vector, expand_lane_mask, expand_first_set_lane, expand_last_active;

#endif
