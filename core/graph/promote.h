#ifndef LDAG_GRAPH_PROMOTE_H
#define LDAG_GRAPH_PROMOTE_H

#include "core/graph/graph.h"

/* Turns each local slot that is only loaded and stored, whole and at one type, into SSA values.
   A function that calls `setjmp` keeps its slots, and so does one that is `optnone` at level 0. */
void graph_promote_slots(Function *function);

#endif
