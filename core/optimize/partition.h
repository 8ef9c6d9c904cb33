/* How slots divide into pieces that can each live in a register. */
#ifndef LDAG_OPTIMIZE_PARTITION_H
#define LDAG_OPTIMIZE_PARTITION_H

#include "core/graph/graph.h"

typedef struct Piece {
  uint32_t offset;
  Type type;
  NodeId slot; /* For whoever splits it. */
} Piece;

/* The pieces cover the slot, in order. A slot that stays whole has none. */
typedef LIST(Piece) PieceList;

typedef struct Partition {
  PieceList *pieces;  /* By slot. */
  IndexList accesses; /* In order, every node that reads, writes or marks a slot. */
} Partition;

typedef struct PartitionLimits {
  uint32_t bytes;  /* Of a slot. */
  uint32_t copied; /* Pieces that are only ever copied. */
} PartitionLimits;

/* A slot divides if all its uses are plain accesses, copies, `byval` arguments and markers, at
   constant offsets and of constant sizes. */
Partition partition_slots(Function *function, PartitionLimits limits);

#endif
