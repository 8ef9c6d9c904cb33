#include "core/graph/assembly.h"
#include <stdarg.h>
#include <stdio.h>

static bool suits(const Assembly *statement, const Signature *signature) {
  uint32_t arguments = 0, results = statement->label_count > 0;
  for (uint32_t index = 0; index < statement->count; index++) {
    if (operand_is_result(&statement->operands[index]))
      results++;
    else if (statement->operands[index].role != ASSEMBLY_LABEL)
      arguments++;
  }
  return arguments == signature->argument_count && results == signature->result_count;
}

const Assembly *assembly_of_call(const Function *function, NodeId call) {
  const Module *module = function->module;
  const Node *callee = node_at(function, node_operand(function, call, 0));
  if (callee->op != OP_CONST || callee->bits - 1 >= module->statements.count ||
      !suits(module->statements.items[callee->bits - 1],
             signature_at(module, node_at(function, call)->attribute)))
    function_fail(function, "the callee of inline assembly has been replaced");
  return module->statements.items[callee->bits - 1];
}

void assembly_fail(const Function *function, const Assembly *statement, const char *format, ...) {
  char reason[256];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(reason, sizeof reason, format, arguments);
  va_end(arguments);
  const Module *module = function->module;
  context_fail(function->context, "%s:%u:%u: in @%s: inline assembly: %s", module->name,
               statement->line, statement->column, symbol_at(module, function->symbol)->name,
               reason);
}
