/* Checked edits of a function, for scripts and the builder. Each is checked before anything
   changes, so one that is refused leaves the graph as it was.

   One rule keeps the graph sound: a value comes before each of its users, on every path. Within a
   block that is always checked at once. Across blocks it is while the dominators can be kept up to
   date within a linear budget. A change of the edges can also break it for old nodes, and leaves
   blocks and phis unfinished for a while. `editor_check` finds those three faults. */
#ifndef LDAG_TRANSFORM_EDITOR_H
#define LDAG_TRANSFORM_EDITOR_H

#include "core/graph/builtin.h"
#include "core/transform/copy.h"

typedef struct Editor {
  Function *function;
  Form form;
  /* New nodes go before `cursor`, or at the very end of `block` if that is 0. */
  BlockId block;
  NodeId cursor;
  /* What the builder has stated. Without that, new nodes inherit their locations. */
  LocationId location;
  DebugId scope;
  BlockId pad; /* Where new calls unwind to, or 0. */

  uint64_t changes;
  int64_t budget; /* For finding dominators again; with none, they are checked at the end. */
  bool is_stale;  /* The blocks' analyses are. */
  NodeId first_made;
  bool needs_check;    /* See `editor_check`. */
  bool has_variables;  /* Slots that stand for values, and are promoted at the end. */
  bool is_near_invoke; /* An edit may have left a tail: see core/graph/invoke.h. */
  bool refused;        /* The latest failure was a refusal, and not one half way through an edit. */
  Copier copier;
  IndexList origins; /* By node: the phi that a clone descends from, or 0. */
} Editor;

/* The cursor is at the start of the function. */
void editor_begin(Editor *editor, Function *function, Form form);
/* Fails unless every block has its end, every phi its values, and every value reaches its users. */
void editor_check(Function *function);
/* Checks what is left to check, and tidies up. The function is analysed afterwards. */
void editor_finish(Editor *editor);
/* Brings dominators and loops up to date. */
void editor_survey(Editor *editor);
_Noreturn void editor_refuse(Editor *editor, const char *format, ...) PRINTF_LIKE(2);

/* Nodes: editor.c. */

/* Of two nodes of one block. */
bool editor_comes_before(Function *function, NodeId first, NodeId second);
/* Fails unless the value is ready before that node, or at the block's end if it is 0. */
void editor_require_available(Editor *editor, NodeId value, BlockId block, NodeId before);
/* Fails unless such a node could be added at the cursor. */
void editor_check_draft(Editor *editor, const Draft *draft);
/* Adds exactly this node at the cursor. It is no terminator, and does not float. */
NodeId editor_add(Editor *editor, const Draft *draft);
/* Gives the call, and in `results` a value for each part of its result. */
NodeId editor_call(Editor *editor, uint32_t signature, const NodeId *operands, uint32_t count,
                   unsigned flags, NodeId *results);
NodeId editor_slot(Editor *editor, uint64_t size, unsigned alignment_log2);
/* A part of the function's signature. Unused ones are dropped, so it may have to be made again. */
NodeId editor_parameter(Editor *editor, uint32_t index);
void editor_set_operand(Editor *editor, NodeId node, uint32_t index, NodeId value);
void editor_replace(Editor *editor, NodeId old, NodeId value);
/* Moves a node that is no effect to the cursor. */
void editor_move(Editor *editor, NodeId node);
/* Without its terminator, a block is unfinished. */
void editor_remove(Editor *editor, NodeId node);

/* Blocks, edges and phis: editor_flow.c. */

BlockId editor_add_block(Editor *editor, bool cold);
/* Ends the cursor's block, in the place of any terminator that it has. A phi takes on a new edge
   what it took from this block before; else its value is still to be given. */
void editor_end_block(Editor *editor, const Draft *draft, const BlockId *successors,
                      uint32_t count);
/* Makes the edges from a block to `old` go to `to`. A clone of a phi takes what that did. */
void editor_redirect(Editor *editor, BlockId from, BlockId old, BlockId to);
/* `values` has one for each predecessor, or is NULL. */
NodeId editor_add_phi(Editor *editor, BlockId block, Type type, const NodeId *values);
void editor_fill_phi(Editor *editor, NodeId phi, const NodeId *values);
void editor_set_incoming(Editor *editor, NodeId phi, BlockId from, NodeId value);
/* Moves the node and what follows it to a new block, to which the old one jumps. */
BlockId editor_split(Editor *editor, NodeId node);
/* Puts a new block on the edges from one block to another. */
BlockId editor_split_edge(Editor *editor, BlockId from, BlockId to);
BlockId editor_preheader(Editor *editor, BlockId header);
/* The counterparts are then in `editor->copier`. */
void editor_clone(Editor *editor, const BlockId *blocks, uint32_t count);
/* `body` is the callee's if it is being edited too; else NULL. */
void editor_inline(Editor *editor, NodeId call, Function *body);

/* Exceptions: editor_unwind.c. */

typedef struct Clauses {
  NodeId personality; /* Or 0, for the one that the function has. */
  bool cleans_up, has_filter;
  const NodeId *caught, *allowed;
  uint32_t caught_count, allowed_count;
} Clauses;

/* Gives the `landing_pad` of a new block. */
NodeId editor_add_pad(Editor *editor, const Clauses *clauses);
void editor_unwind_to(Editor *editor, BlockId pad);
/* Makes a new call unwind to `Editor.pad`. The cursor goes on where it returns. */
void editor_invoke(Editor *editor, NodeId call);
NodeId editor_type_id(Editor *editor, NodeId type);
/* The operands are the exception and the selector. */
void editor_resume(Editor *editor, const NodeId *operands);
/* Before a node of a function with a personality is removed. */
void editor_release_pad(Editor *editor, NodeId node);

#endif
