/* Which processor a function is for. That is a set of the features that its target declares. */
#ifndef LDAG_TARGET_PROCESSOR_H
#define LDAG_TARGET_PROCESSOR_H

#include "core/graph/module.h"
#include "core/target/target.h"

/* The features of a processor of that name, or of the host for "native". False if there is none. */
bool processor_find(const Target *target, const char *name, FeatureSet *features);
/* The feature of that name with all that it implies, or 0. */
FeatureSet processor_find_feature(const Target *target, const char *name, size_t length);
/* Applies a `target-features` list, whose entries commas part. Gives the features that it states.
 */
FeatureSet processor_apply_list(const Target *target, const char *list, FeatureSet *features);
/* Sets `module->features` from `module->cpu`, once the target is known. */
void processor_choose(Module *module);
/* Whether the two have the same registers, and so pass vectors alike. */
bool processor_passes_alike(const Module *module, const Symbol *first, const Symbol *second);
/* Whether the code of the callee, and of its calls, is right within the caller. */
bool processor_can_inline(const Module *module, const Symbol *caller, const Symbol *callee);

#endif
