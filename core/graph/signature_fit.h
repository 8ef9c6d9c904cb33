/* Whether a call can mean a function at all. It is lenient, since one C prototype has many
   spellings: it asks only that each value lies in the same kind of register on both sides. */
#ifndef LDAG_GRAPH_SIGNATURE_FIT_H
#define LDAG_GRAPH_SIGNATURE_FIT_H

#include "core/graph/module.h"

static inline bool parts_fit(const Part *first, const Part *second, uint32_t count) {
  for (uint32_t index = 0; index < count; index++)
    if (type_is_float(first[index].type) != type_is_float(second[index].type)) return false;
  return true;
}

/* The call may ignore the results. */
static inline bool signature_fits(const Signature *call, const Signature *callee) {
  uint32_t count = callee->argument_count;
  bool is_open = callee->flags & SIGNATURE_VARIADIC;
  return (is_open ? call->argument_count >= count : call->argument_count == count) &&
         call->result_count <= callee->result_count &&
         parts_fit(call->arguments, callee->arguments, count) &&
         parts_fit(call->results, callee->results, call->result_count);
}

#endif
