/* The region of a piece where one register pays.

   The piece is taken as block ranges: each is a part of it that lies within one block. At each
   crossing, which is a junction that it crosses, it is either in the register or not. Only the
   ranges with an occurrence, and those next to a junction that was ever in favour, are looked at:
   the work is the size of the region, not of the piece. */
#ifndef LDAG_ALLOCATE_REGION_H
#define LDAG_ALLOCATE_REGION_H

#include "core/allocate/piece.h"

typedef struct BlockRange {
  uint32_t start, end;
  uint32_t first_occurrence, occurrence_end;
  uint32_t ends[2]; /* The crossings at its entry and exit, or 0 where it stops inside its block. */
  uint32_t next[2]; /* Among the links of those crossings. */
  RegisterMask taken;
  RegisterMask near[2]; /* What is taken from each end to the nearest occurrence. */
  float frequency;
  float saving[2]; /* At each end; 0 if it has no occurrence that costs anything. */
} BlockRange;

typedef struct Crossing {
  uint32_t junction;
  uint32_t first_link; /* Twice the range plus its end, counting ranges from 1. */
  float bias, pull;
  int8_t state;
  uint8_t changes;
  bool pending, explored, chosen;
} Crossing;

/* Block ends are numbered twice the block, plus 1 for its exit. */
typedef struct Region {
  Allocation *allocation;
  const Piece *piece;
  const Occupancy *occupancy;
  LIST(BlockRange) ranges;
  LIST(Crossing) crossings;
  IndexList pending;
  uint32_t *crossing_of;  /* By junction; stale unless the crossing names it too. */
  uint32_t *borders;      /* The positions of the block ends, junction by junction and in order. */
  uint32_t *first_border; /* By junction, and one more. */
  uint32_t *seen, stamp;  /* By block end: `stamp` if it has its range. */
} Region;

void region_init(Region *region, Allocation *allocation);
/* Returns the best register as a mask, with its crossings `chosen`, or 0 if none is worth it. */
RegisterMask region_find(Region *region, const Piece *piece);

#endif
