/* The passes that run rules over a function. */
#ifndef LDAG_PIPELINE_COMBINE_H
#define LDAG_PIPELINE_COMBINE_H

#include "core/match/matcher.h"

/* Runs any phase but build and select until no rule fires. Returns NULL if none did, and else for
   each block whether it may have changed. */
const bool *combine_function(Matcher *matcher, Function *function, Phase phase);

/* Selects every node, and leaves the function as `allocate_function` wants it. With `changed`, it
   was so before those blocks changed. */
void select_function(Matcher *matcher, Function *function, Arena *temporary, const bool *changed);

#endif
