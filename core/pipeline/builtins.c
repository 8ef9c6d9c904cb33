/* Every builtin that a pass can name, and those that only hand over to another folder. */
#include "core/allocate/allocate.h"
#include "core/emit/output.h"
#include "core/graph/cfg.h"
#include "core/graph/frequency.h"
#include "core/graph/promote.h"
#include "core/lower/lower.h"
#include "core/optimize/optimize.h"
#include "core/pipeline/backend.h"
#include "core/pipeline/combine.h"
#include "core/placement/placement.h"
#include "core/target/native.h"

static Matcher *matcher_of(const PassRun *pass) { return &((const Turn *)pass)->backend->matcher; }

static void promote_slots(const PassRun *pass) {
  cfg_analyze(pass->function);
  graph_promote_slots(pass->function);
  graph_remove_dead(pass->function);
}

static bool try_lower_rules(void *matcher, Function *function, NodeId node) {
  return matcher_wanted(matcher, PHASE_LOWER)[node_op(function, node)] &&
         matcher_rewrite(matcher, function, PHASE_LOWER, node);
}

static void report_lower_cycle(void *matcher, const Function *function) {
  matcher_report_cycle(matcher, function, PHASE_LOWER);
}

static void legalize_types(const PassRun *pass) {
  matcher_of(pass)->combines_off = false;
  lower_types(pass->function, (LowerRules){try_lower_rules, report_lower_cycle, matcher_of(pass)});
}

static void lower_operations(const PassRun *pass) {
  combine_function(matcher_of(pass), pass->function, PHASE_LOWER);
}

static void apply_convention(const PassRun *pass) {
  lower_convention(pass->function, (uint32_t)pass->settings[0]);
}

static void select_instructions(const PassRun *pass) {
  select_function(matcher_of(pass), pass->function, pass->temporary, NULL);
}

static void allocate_registers(const PassRun *pass) {
  pass->function->machine = allocate_function(pass->function, pass->temporary, pass->verify);
}

static void emit_code(const PassRun *pass) {
  output_function(((const Turn *)pass)->route->output, pass->function->machine);
}

#define STEP(job, from, to)                                                                        \
  &(const Builtin){.name = #job, .run = (job), .needs = (from), .leaves = (to)}

static const Builtin *const core_builtins[] = {
    /* The driver does this one itself. */
    &(const Builtin){.name = "unpack", .needs = FORM_PACKED, .leaves = FORM_GENERIC},
    &builtin_weigh_blocks,
    STEP(promote_slots, FORM_GENERIC, FORM_GENERIC),
    &builtin_share_slots,
    &builtin_expose_tail_calls,
    &builtin_protect_stack,
    &builtin_split_branches,
    &builtin_guess_odds,
    &builtin_expand_switches,
    &builtin_inline_block_operations,
    &builtin_split_slots,
    &builtin_number_values,
    &builtin_merge_loads,
    &builtin_remove_dead_stores,
    &builtin_order_functions,
    &builtin_remove_unused_symbols,
    &builtin_propagate_constants,
    &builtin_merge_blocks,
    &builtin_thread_jumps,
    &builtin_make_selects,
    &builtin_remove_tail_recursion,
    &builtin_mark_tail_calls,
    &builtin_rotate_loops,
    &builtin_unroll_loops,
    &builtin_hoist_invariants,
    STEP(legalize_types, FORM_GENERIC, FORM_LEGAL),
    STEP(lower_operations, FORM_LEGAL, FORM_LEGAL),
    &(const Builtin){"apply_convention", apply_convention, FORM_LEGAL, FORM_LOWERED,
                     .settings = {{"copy_pieces", 0, MAX_BLOCK_PIECES}}},
    &builtin_count_loops,
    &builtin_reduce_strength,
    STEP(select_instructions, FORM_LOWERED, FORM_SELECTED),
    &builtin_sink_values,
    &builtin_delay_updates,
    &builtin_hoist_constants,
    &builtin_join_results,
    STEP(allocate_registers, FORM_SELECTED, FORM_ALLOCATED),
    &builtin_order_blocks,
    &builtin_merge_tails,
    &builtin_duplicate_tails,
    STEP(emit_code, FORM_ALLOCATED, FORM_EMITTED),
};

const Builtin *builtin_at(uint32_t index) {
  if (index < COUNT_OF(core_builtins)) return core_builtins[index];
  index -= COUNT_OF(core_builtins);
  for (const StockTarget *stock = stock_targets; stock->name; stock++)
    for (const Builtin *const *own = stock->native ? stock->native->builtins : NULL; own && *own;
         own++)
      if (index-- == 0) return *own;
  return NULL;
}
