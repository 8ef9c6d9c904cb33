/* What the files of the printer share. */
#ifndef LDAG_LLVM_PRINTER_H
#define LDAG_LLVM_PRINTER_H

#include "core/graph/constant.h"
#include "core/llvm/llvm.h"
#include "core/llvm/names.h"

struct LlvmPrinter {
  Module *module;
  Buffer *text;
  NameTable intrinsic_names;
  Buffer declarations;       /* Of the intrinsics that were called. */
  IndexList group_numbers;   /* By attribute text: the number of its group plus 1, or 0. */
  LIST(const char *) groups; /* The text of each. */
  Buffer locations;          /* The metadata of those so far. */
  uint32_t location_count;

  Function *function;
  uint32_t *numbers; /* By node: the number in its name, or 0 if it is printed within its users. */
  uint32_t temporary_count;
  NodeId *splits; /* By block: its last inline assembly that has labels, or 0. May be NULL. */
};

/* The parts of a signature that were one value in LLVM. */
typedef struct PartGroup {
  const Part *parts;
  uint32_t count;
} PartGroup;

/* print_values.c */

/* Appends text with these escapes, each of which takes an argument:
     $s  a string                $u  an `unsigned`          $U  a `uint64_t`     $d  an `int64_t`
     $t  a type                  $v  a node                 $V  its type, then the node
     $g  a symbol                $q  a string, in quotes    $n  a string as a name, quoted if need
   be $G  the type of a `const PartGroup *`                                                      */
void print_text(LlvmPrinter *printer, const char *format, ...);
void print_bytes(LlvmPrinter *printer, const uint8_t *bytes, size_t count);
/* The indexes, each after a comma, that lead to one part of an aggregate. */
void print_part_path(LlvmPrinter *printer, const PartGroup *group, uint32_t part);
/* Each is followed by a space. */
void print_part_attributes(LlvmPrinter *printer, const Part *part);
void print_result_attributes(LlvmPrinter *printer, const PartGroup *result);
/* The argument that begins at this part. */
PartGroup argument_group(const Signature *signature, uint32_t first);
static inline PartGroup result_group(const Signature *signature) {
  return (PartGroup){signature->results, signature->result_count};
}
static inline bool group_is_aggregate(const PartGroup *group) {
  return group->count > 1 || (group->count == 1 && group->parts[0].shape);
}

/* print_rewrite.c */

/* Replaces each node that LLVM has no instruction or intrinsic for. */
void rewrite_for_llvm(Function *function);

/* print_instructions.c, print_calls.c */

/* Begins a line, with the node's name if it has a value. */
void print_start(LlvmPrinter *printer, NodeId node);
void print_flags(LlvmPrinter *printer, NodeId node);
void print_intrinsic(LlvmPrinter *printer, NodeId node);
void print_opaque_intrinsic(LlvmPrinter *printer, NodeId node);
/* Returns true if it has also ended the block, as an invoked or a required tail call does. */
bool print_call(LlvmPrinter *printer, NodeId node);
/* Of a `call_result`, or of a call whose result is an aggregate of one part. */
void print_call_result(LlvmPrinter *printer, NodeId node);
void print_parameter(LlvmPrinter *printer, NodeId node);
void print_return(LlvmPrinter *printer, NodeId node);

/* print_assembly.c */

void find_assembly_splits(LlvmPrinter *printer);
/* The name that the block has at its end. */
void print_block_end(LlvmPrinter *printer, BlockId block);
/* With its results and its location. */
void print_assembly(LlvmPrinter *printer, NodeId call);

/* print_exceptions.c */

/* Before a function that has a personality is printed. */
void prepare_invokes(Function *function);
/* At the top of any block. */
void print_invoke_results(LlvmPrinter *printer, BlockId block);
void print_landing_pad(LlvmPrinter *printer, NodeId pad);
void print_selector(LlvmPrinter *printer, NodeId selector);
void print_resume(LlvmPrinter *printer, NodeId resume);

/* print_locations.c */

void print_function_scope(LlvmPrinter *printer);
/* Adds it to the whole lines that the node has been printed as, from `start` on. */
void print_location(LlvmPrinter *printer, NodeId node, size_t start);
/* After the function's last line. */
void keep_locations(LlvmPrinter *printer);
void print_debug_info(LlvmPrinter *printer);

/* print_module.c */

/* A space and the name of the group with this attribute text, unless that is 0. */
void print_group(LlvmPrinter *printer, uint32_t attributes);
/* From `define` or `declare` to the last attribute. */
void print_function_header(LlvmPrinter *printer, SymbolId id);

#endif
