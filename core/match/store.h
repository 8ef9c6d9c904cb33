/* Variants that were split ahead of time. Splitting the stock rules would take as long as compiling
   a small file, so the build does it, and the stock image holds the result. A list of rules that is
   not found there, such as one with a user's rule, is split when a node asks. */
#ifndef LDAG_MATCH_STORE_H
#define LDAG_MATCH_STORE_H

#include "core/match/variants.h"

/* The variants of the list, or NULL. */
const Variants *store_find(const RuleList *rules);

typedef struct StoreWriter {
  Buffer variants;
  LIST(struct StoreEntry) entries; /* In the order of their digests. */
} StoreWriter;

void store_add(StoreWriter *writer, const RuleList *rules);
/* The bytes for `ImageHeader.store`. */
Buffer store_finish(const StoreWriter *writer);

#endif
