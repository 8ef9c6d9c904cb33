/* Pieces: what the stages that assign, split and spill them share. */
#ifndef LDAG_ALLOCATE_PIECE_H
#define LDAG_ALLOCATE_PIECE_H

#include "core/allocate/allocation.h"

/* Valid until the next piece is added. */
static inline Piece *piece_at(const Allocation *allocation, PieceId piece) {
  return &allocation->pieces.items[piece];
}
static inline Bank *bank_of_piece(Allocation *allocation, const Piece *piece) {
  return bank_of_class(allocation, value_at(allocation, piece->web)->register_class);
}

/* How many memory accesses the occurrence costs, each time, if its value has no register. */
static inline float occurrence_cost(const Allocation *allocation, const Occurrence *occurrence) {
  if (occurrence->idle || occurrence->kind == OCCURRENCE_PHI) return 0;
  if (value_at(allocation, occurrence->value)->remade)
    return occurrence->kind <= OCCURRENCE_FOLDABLE ? 0.5F : 0;
  return occurrence->kind == OCCURRENCE_FOLDABLE || occurrence->kind == OCCURRENCE_SOURCE ? 0.6F
                                                                                          : 1;
}

/* The part of the segment from `start` up to `end`, which must overlap it. */
Segment segment_clip(const Allocation *allocation, const Segment *segment, uint32_t start,
                     uint32_t end);

/* A part of `parent`, which keeps the arrays. It is measured, but neither queued nor placed. */
PieceId piece_add(Allocation *allocation, const Piece *parent, Segment *segments,
                  uint32_t segment_count, OccurrenceId *occurrences, uint32_t occurrence_count);
void piece_enqueue(Allocation *allocation, PieceId piece);
/* The best of the free registers, of which there must be one. */
Register piece_choose(Allocation *allocation, const Piece *piece, RegisterMask free);
void piece_place(Allocation *allocation, PieceId piece, Register where);

/* split.c: gives a register to the region of the piece where that pays most, and queues the rest.
   False if no region is worth it. */
bool piece_split(Allocation *allocation, PieceId piece);
/* spill.c: leaves the piece in its slot, but for short runs of occurrences. */
void piece_spill(Allocation *allocation, PieceId piece);

/* evict.c: frees one of the `allowed` registers from `start` up to `end`, within one step, and
   queues the pieces that held it. Returns it as a mask. */
RegisterMask evict_cheapest(Allocation *allocation, Bank *bank, RegisterMask allowed,
                            uint32_t start, uint32_t end);
/* For each piece that is placed in a bank that has holders. */
void evict_record(Allocation *allocation, Bank *bank, PieceId piece);

#endif
