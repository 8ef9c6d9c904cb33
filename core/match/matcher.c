/* One attempt to rewrite one node: find the candidates, run each until one fires, and keep the
   accounts of fuel, traces and cycles.

   Building a result runs the build phase's rules, so firings nest. A firing takes its number when
   it begins, so that the first N firings are the same whatever the fuel. */
#include "core/graph/access.h"
#include "core/graph/describe.h"
#include "core/graph/module.h"
#include "core/match/image.h"
#include "core/match/index.h"
#include "core/match/machine.h"
#include "core/target/target.h"
#include "core/transform/inline.h"

enum { MAX_NESTED_FIRINGS = 32, TRACE_DEPTH = 3, MAX_NAMED_IN_CYCLE = 12 };

const char *const phase_names[PHASE_COUNT] = {"build", "early",  "lower",
                                              "late",  "select", "peephole"};

typedef struct Firing {
  Matcher *matcher;
  Function *function;
  Phase phase;
  NodeId root;
  uint32_t rule;
  bool counted;
  uint64_t number;
  uint32_t line;       /* One more than its index in `trace_lines`, or 0. */
  uint32_t node_count; /* When it began. */
} Firing;

void matcher_begin(Matcher *matcher, const Module *module) {
  index_prepare(matcher, module->target);
  matcher->firings = 0;
  for (uint32_t i = 0; matcher->has_cycled && i < matcher->rules.count; i++)
    matcher->rules.items[i].blamed = false;
  matcher->combines_off = matcher->has_cycled = false;
  matcher->depth = matcher->trace_lines.count = 0;
}

void matcher_begin_function(Matcher *matcher) {
  matcher->recent_count = 0;
  index_trim(matcher);
}

void matcher_enter_phase(Matcher *matcher, Phase phase, uint32_t phases) {
  phases &= matcher->index->used_phases;
  if (matcher->index->current[phase].phases != phases) index_enter(matcher, phase, phases);
}

uint32_t matcher_phases(const Matcher *matcher, Phase phase) {
  return matcher->index->current[phase].phases;
}

const bool *matcher_wanted(const Matcher *matcher, Phase phase) {
  return matcher->index->current[phase].wanted;
}

static NEVER_INLINE void begin_trace(Firing *firing) {
  Matcher *matcher = firing->matcher;
  const Function *function = firing->function;
  Buffer line = {.arena = &matcher->trace_arena};
  if (firing->counted)
    buffer_format(&line, "#%llu", (unsigned long long)firing->number);
  else
    buffer_text(&line, "#-");
  buffer_format(&line, " @%s %s: ", symbol_at(function->module, function->symbol)->name,
                matcher_rule_name(matcher, firing->rule));
  describe_node(function, firing->root, TRACE_DEPTH, &line);
  buffer_text(&line, " => ");
  LIST_PUSH(&matcher->arena, matcher->trace_lines, line);
  firing->line = matcher->trace_lines.count;
}

static NEVER_INLINE void end_trace(const Firing *firing, NodeId result) {
  Buffer *line = &firing->matcher->trace_lines.items[firing->line - 1];
  if (!result)
    line->size = 0;
  else if (node_op(firing->function, result) == OP_DEAD)
    buffer_text(line, "nothing");
  else if (node_at(firing->function, result)->marks & MARK_TO_INLINE)
    buffer_text(line, "inline");
  else
    describe_node(firing->function, result, TRACE_DEPTH, line);
  if (result) describe_location(firing->function, firing->root, line);
}

static void flush_trace(Matcher *matcher) {
  for (uint32_t i = 0; i < matcher->trace_lines.count; i++) {
    Buffer *line = &matcher->trace_lines.items[i];
    if (line->size) matcher->host.trace(matcher->host.user, buffer_string(line), line->size);
  }
  matcher->trace_lines.count = 0;
  arena_reset(&matcher->trace_arena);
}

static void begin_firing(Firing *firing) {
  Matcher *matcher = firing->matcher;
  if (firing->counted) firing->number = ++matcher->firings;
  firing->node_count = firing->function->nodes.count;
  matcher->depth++;
  matcher->recent[matcher->recent_count++ % RECENT_FIRINGS] = firing->rule;
  firing->line = 0;
  if (matcher->host.trace && (firing->counted || matcher->trace_all)) begin_trace(firing);
  if (matcher->host.before_firing)
    matcher->host.before_firing(matcher->host.user, firing->function, firing->rule, firing->phase,
                                firing->root);
}

static NodeId end_firing(const Firing *firing, NodeId result) {
  Matcher *matcher = firing->matcher;
  if (result && matcher->borrows) {
    LIST_PUSH(&matcher->arena, matcher->fired, firing->rule);
  } else if (result) {
    matcher->rules.items[firing->rule].firings++;
  } else {
    if (firing->counted && matcher->firings == firing->number) matcher->firings--;
    /* One that made nodes for nothing can still be part of a cycle. */
    if (firing->function->nodes.count == firing->node_count &&
        matcher->recent[(matcher->recent_count - 1) % RECENT_FIRINGS] == firing->rule)
      matcher->recent_count--;
  }
  if (firing->line) end_trace(firing, result);
  if (--matcher->depth == 0 && matcher->trace_lines.count) flush_trace(matcher);
  if (matcher->host.after_firing)
    matcher->host.after_firing(matcher->host.user, firing->function, firing->rule, firing->phase,
                               firing->root, result);
  return result;
}

static const char *check_walker_result(const Firing *firing, NodeId result) {
  const Function *function = firing->function;
  const Node *root = node_at(function, firing->root);
  unsigned traits = node_traits(function, result), old_traits = node_traits(function, firing->root);
  if (!types_are_compatible(function, firing->phase, root->type, node_type(function, result)))
    return "a value of another type than its root";
  if ((traits ^ old_traits) & TRAIT_TERMINATOR) return "no terminator for a terminator";
  if (!access_is_plain(root) && !(traits & TRAIT_EFFECT))
    return "a value that drops a volatile or atomic access";
  return NULL;
}

static NEVER_INLINE NodeId run_walker(const Firing *firing, const Machine *machine) {
  Matcher *matcher = firing->matcher;
  Function *function = firing->function;
  Capture captures[MAX_CAPTURES];
  uint32_t count = machine_captures(machine, captures);
  NodeId root = firing->root;
  matcher->walks++;
  NodeId result = matcher->host.walk(matcher->host.user, function, firing->rule, firing->phase,
                                     root, captures, count);
  if (!result || result == root || node_op(function, root) == OP_DEAD) return result;
  const char *problem = check_walker_result(firing, result);
  if (problem)
    function_fail(function, "the walker '%s' returned %s", matcher_rule_name(matcher, firing->rule),
                  problem);
  if (!node_at(function, root)->block) return result;
  graph_replace(function, root, result);
  if (node_at(function, root)->use_count) return root;
  graph_remove(function, root);
  return result;
}

static NEVER_INLINE Verdict run_explained(const Firing *firing, Machine *machine,
                                          const Word *code) {
  Progress progress;
  progress.miss = (Miss){.rule = firing->rule, .captures = progress.captures};
  machine->progress = &progress;
  Verdict verdict = machine_run(machine, firing->function, firing->phase, code, code, firing->root);
  machine->progress = NULL;
  const MatcherHost *host = &firing->matcher->host;
  if (verdict == VERDICT_FAILED && host->miss)
    host->miss(host->user, firing->function, firing->phase, firing->root, &progress.miss);
  return verdict;
}

static NodeId fire(Firing *firing, Machine *machine, Verdict verdict) {
  Matcher *matcher = firing->matcher;
  if (matcher->depth == MAX_NESTED_FIRINGS) {
    matcher_report_cycle(matcher, firing->function, firing->phase);
    return 0;
  }
  Function *function = firing->function;
  BlockId block = function->cursor_block;
  NodeId cursor = function->cursor;
  begin_firing(firing);
  NodeId result = firing->root;
  if (LIKELY(verdict == VERDICT_PLANNED))
    result = plan_commit(&machine->plan, matcher->host.before_firing != NULL);
  else if (verdict == VERDICT_INLINE)
    inline_request(function, result);
  else
    result = run_walker(firing, machine);
  while (cursor && node_op(function, cursor) == OP_DEAD) cursor = node_next(function, cursor);
  function->cursor_block = block;
  function->cursor = cursor;
  return end_firing(firing, result);
}

/* Apart from its caller, which most nodes leave at once. */
static NEVER_INLINE NodeId try_candidates(Matcher *matcher, Phase phase, Search *search,
                                          const Candidate *candidate) {
  Firing firing = {
      .matcher = matcher, .function = search->function, .phase = phase, .root = search->nodes[0]};
  Machine machine;
  machine.progress = NULL;
  uint32_t declined = UINT32_MAX;
  do {
    firing.rule = candidate->rule;
    firing.counted = !candidate->stock || !phase_is_required(phase);
    if (firing.rule == declined ||
        (firing.counted && (matcher->combines_off || !matcher_has_fuel(matcher))) ||
        (candidate->flags & RECORD_WALKER && !matcher->host.walk))
      continue;
    Verdict verdict = UNLIKELY(candidate->flags & RECORD_EXPLAINED)
                          ? run_explained(&firing, &machine, candidate->code)
                          : machine_run(&machine, firing.function, phase, candidate->code,
                                        candidate->entry, firing.root);
    if (verdict == VERDICT_FAILED) continue;
    NodeId result = fire(&firing, &machine, verdict);
    if (result) return result;
    declined = firing.rule; /* It has had its turn. */
  } while ((candidate = automaton_resume(search)));
  return 0;
}

NodeId matcher_rewrite(Matcher *matcher, Function *function, Phase phase, NodeId root) {
  Search search;
  index_begin_search(matcher, function, phase, root, &search);
  const Candidate *candidate = automaton_run(&search);
  return candidate ? try_candidates(matcher, phase, &search, candidate) : 0;
}

static bool fired_among(const Matcher *matcher, uint32_t rule, uint32_t start, uint32_t end) {
  for (uint32_t i = start; i < end; i++)
    if (matcher->recent[i % RECENT_FIRINGS] == rule) return true;
  return false;
}

/* Those that fired more than once among the latest firings, in the order of their first. Returns
   whether all are named for the first time. */
static bool name_recent_rules(Matcher *matcher, Buffer *text) {
  bool is_news = true;
  uint32_t end = matcher->recent_count, named = 0;
  /* Firings that nest deeply are the cycle themselves; a shallow one is just part of it. */
  uint32_t span = matcher->depth > MAX_NAMED_IN_CYCLE ? matcher->depth : RECENT_FIRINGS;
  uint32_t start = end > span ? end - span : 0;
  for (uint32_t i = start; i < end && named < MAX_NAMED_IN_CYCLE; i++) {
    uint32_t rule = matcher->recent[i % RECENT_FIRINGS];
    if (fired_among(matcher, rule, start, i) || !fired_among(matcher, rule, i + 1, end)) continue;
    buffer_format(text, "%s%s", named++ ? ", " : "", matcher_rule_name(matcher, rule));
    is_news &= !matcher->rules.items[rule].blamed;
    matcher->rules.items[rule].blamed = matcher->has_cycled = true;
  }
  return is_news;
}

void matcher_report_cycle(Matcher *matcher, const Function *function, Phase phase) {
  if (matcher->borrows) function_fail(function, "a cycle in the %s phase", phase_names[phase]);
  Buffer text = {.arena = function->scratch};
  buffer_format(
      &text, "a cycle in the %s phase: these rules keep undoing each other: ", phase_names[phase]);
  bool is_news = name_recent_rules(matcher, &text);
  if (phase_is_required(phase)) function_fail(function, "%s", buffer_string(&text));
  matcher->combines_off = true;
  if (is_news) function_warn(function, "%s", buffer_string(&text));
}

static bool is_for_target(const Rule *rule, const Target *target) {
  uint32_t name = rule->record->target;
  return !name || (target && !strcmp(rule->image + name, target->tables->name));
}

const bool *matcher_pattern_roots(Function *function, const void *pattern) {
  const ImageHeader *header = pattern;
  const Target *target = function->module->target;
  bool *roots = ARENA_ZEROED(function->scratch, bool, OP_COUNT + target->tables->instruction_count);
  for (uint32_t i = 0; i < header->rule_count; i++) {
    Rule rule = {.record = (const RuleRecord *)(header + 1) + i, .image = pattern};
    const Word *codes = rule_words(&rule, rule.record->roots);
    for (unsigned k = 1; is_for_target(&rule, target) && k <= codes[0]; k++) roots[codes[k]] = true;
  }
  return roots;
}

int matcher_match_given(Function *function, const void *pattern, NodeId node, const Int128 *inputs,
                        uint32_t input_count, Capture captures[MAX_CAPTURES]) {
  const ImageHeader *header = pattern;
  const RuleRecord *records = (const RuleRecord *)(header + 1);
  const Target *target = function->module->target;
  for (uint32_t i = 0; i < header->rule_count; i++) {
    Rule rule = {.record = &records[i], .image = pattern};
    if (!is_for_target(&rule, target)) continue;
    Machine machine;
    machine.progress = NULL;
    for (uint32_t input = 0; input < input_count; input++)
      machine.registers[1 + input] = inputs[input];
    Phase phase = function->types_legal ? PHASE_LATE : PHASE_EARLY;
    const Word *code = rule_words(&rule, records[i].code);
    if (machine_run(&machine, function, phase, code, code, node))
      return (int)machine_captures(&machine, captures);
  }
  return -1;
}
