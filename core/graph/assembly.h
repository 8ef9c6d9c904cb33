/* A statement of inline assembly, as it was read.

   It is used by an ordinary `call` whose signature has `SIGNATURE_ASSEMBLY`, and whose callee is a
   constant: its number in `Module.statements`, from 1. So every pass takes it for the call of an
   unknown function. One that may jump to labels has a last result more, an i32: the number of the
   label, or 0. A `switch` on that does the jumping. */
#ifndef LDAG_GRAPH_ASSEMBLY_H
#define LDAG_GRAPH_ASSEMBLY_H

#include "core/graph/module.h"
#include <string.h>

enum { MAX_ASSEMBLY_OPERANDS = 100, MAX_CONSTRAINT_BYTES = 256 };
/* The flags of its signature. */
enum { ASSEMBLY_CALL = SIGNATURE_ASSEMBLY | HINT_NO_UNWIND };

typedef enum AssemblyRole {
  ASSEMBLY_OUTPUT,
  ASSEMBLY_INPUT,
  ASSEMBLY_LABEL,
  ASSEMBLY_CLOBBER
} AssemblyRole;

typedef struct AssemblyOperand {
  const char *codes; /* Its constraint, after the marks that the members below stand for. */
  AssemblyRole role;
  bool is_indirect; /* The call passes its address. */
  bool is_early;    /* An output that is written before every input has been read. */
  Type pointee;     /* Of an indirect one; void for an aggregate. */
  uint32_t index;   /* Among the call's operands, its results, or the labels from 1. */
} AssemblyOperand;

typedef struct Assembly {
  const char *text;
  AssemblyOperand *operands; /* Outputs come first, and clobbers last. */
  uint32_t count, clobber_count, label_count;
  uint32_t line, column;
  bool aligns_stack, is_intel;
  bool is_variable; /* It reads or writes a register that must keep its value everywhere. */
} Assembly;

static inline bool operand_is_result(const AssemblyOperand *operand) {
  return operand->role == ASSEMBLY_OUTPUT && !operand->is_indirect;
}

static inline bool assembly_is_blank(const Assembly *statement) {
  return !statement->text[strspn(statement->text, " \t\r\n")];
}

static inline bool node_is_assembly(const Function *function, NodeId node) {
  return function->module->statements.count && node_op(function, node) == OP_CALL &&
         signature_at(function->module, node_at(function, node)->attribute)->flags &
             SIGNATURE_ASSEMBLY;
}

/* Before types are legal. Fails if a script has given the call other operands. */
const Assembly *assembly_of_call(const Function *function, NodeId call);
/* Fails with `FILE:LINE:COLUMN: inline assembly: message`. */
_Noreturn void assembly_fail(const Function *function, const Assembly *statement,
                             const char *format, ...) PRINTF_LIKE(3);

#endif
