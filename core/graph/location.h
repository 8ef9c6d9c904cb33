/* Where in the source a function's nodes come from, and which variables its slots hold.

   Nothing reads a location to decide about code, and no pass need care for them. A new node has the
   location of the node that it is put before. One that is added at the very end of a block has that
   of the latest node to be made, split at, or removed from the end of a block. A node that moves to
   another block loses its own, or a breakpoint on its line would stop in the wrong place. */
#ifndef LDAG_GRAPH_LOCATION_H
#define LDAG_GRAPH_LOCATION_H

#include "core/support/arena.h"

/* In each of these, 0 means none. */
typedef uint32_t LocationId; /* In its function's `Locations.table`. */
typedef uint32_t DebugId;    /* In its module's entries: see debug_info.h. */

typedef struct SourceLocation {
  uint32_t line, column; /* 0 if it is unknown. */
  DebugId scope;         /* A function or a lexical block, which names the file. */
  LocationId inlined_at; /* The call, which is earlier in the table. One for each inlined copy. */
} SourceLocation;

typedef enum VariableHome {
  HOME_NONE,
  HOME_SLOT,
  /* Until the calling convention gives it a slot: `slot` counts the arguments passed by value. */
  HOME_ARGUMENT
} VariableHome;

typedef struct SlotVariable {
  DebugId variable;
  LocationId inlined_at;
  VariableHome home;
  uint32_t slot;
  int64_t offset;
} SlotVariable;

/* All empty in a function without locations. */
typedef struct Locations {
  IndexList of_nodes; /* Parallel to the nodes. */
  LIST(SourceLocation) table;
  LIST(SlotVariable) variables;
  DebugId function;
  LocationId latest;
} Locations;

struct Function;

/* From now on its nodes have locations; so far they are all 0. */
void locations_begin(struct Function *function, DebugId entry);
LocationId locations_add(struct Function *function, SourceLocation location);
/* Gives the variables of arguments their slots, from the value of each part of the signature. */
void locations_place_arguments(struct Function *function, const uint32_t *values);
/* For the node that has just been made, to go before `next` or else at the end of its block. */
void locations_inherit(struct Function *function, uint32_t next);

#endif
