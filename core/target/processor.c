#include "core/target/processor.h"

#include "core/target/native.h"
#include <string.h>
#include <sys/auxv.h>

static FeatureSet ask_host(const Target *target) {
  uint64_t words[HOST_WORD_COUNT] = {getauxval(AT_HWCAP), getauxval(AT_HWCAP2)};
  if (target->native->read_host) target->native->read_host(words);
  FeatureSet set = 0;
  for (uint32_t index = 0; index < target->tables->feature_count; index++) {
    const Feature *feature = &target->tables->features[index];
    FeatureSet own = (FeatureSet)1 << index;
    if (words[feature->host_word] & feature->host_mask && !(feature->implied & ~(set | own)))
      set |= own;
  }
  return set;
}

bool processor_find(const Target *target, const char *name, FeatureSet *features) {
  if (!strcmp(name, "native") && target->is_host) {
    if (!*target->host_features) *target->host_features = ask_host(target);
    *features = *target->host_features;
    return true;
  }
  for (uint32_t index = 0; index < target->tables->processor_count; index++) {
    if (strcmp(target->tables->processors[index].name, name) != 0) continue;
    *features = target->tables->processors[index].features;
    return true;
  }
  return false;
}

static uint32_t feature_index(const TargetTables *tables, const char *name, size_t length) {
  uint32_t index = 0;
  for (; index < tables->feature_count; index++) {
    const char *known = tables->features[index].name;
    if (!strncmp(known, name, length) && strlen(known) == length) break;
  }
  return index;
}

FeatureSet processor_find_feature(const Target *target, const char *name, size_t length) {
  uint32_t index = feature_index(target->tables, name, length);
  return index < target->tables->feature_count ? target->tables->features[index].implied : 0;
}

/* The feature, and those that imply it. */
static FeatureSet dependents(const TargetTables *tables, uint32_t feature) {
  FeatureSet set = 0;
  for (uint32_t index = feature; index < tables->feature_count; index++)
    set |= (tables->features[index].implied >> feature & 1) << index;
  return set;
}

FeatureSet processor_apply_list(const Target *target, const char *list, FeatureSet *features) {
  const TargetTables *tables = target->tables;
  FeatureSet stated = 0;
  for (size_t length; *list; list += length + (list[length] == ',')) {
    length = strcspn(list, ",");
    if (*list != '+' && *list != '-') continue;
    uint32_t index = feature_index(tables, list + 1, length - 1);
    if (index == tables->feature_count) continue;
    FeatureSet changed = *list == '+' ? tables->features[index].implied : dependents(tables, index);
    *features = *list == '+' ? *features | changed : *features & ~changed;
    stated |= changed;
  }
  return stated;
}

void processor_choose(Module *module) {
  if (!*module->cpu || processor_find(module->target, module->cpu, &module->features)) return;
  const char *target = module->target->tables->name;
  if (!strcmp(module->cpu, "native"))
    context_fail(module->context, "%s: no processor is native to %s on this machine", module->name,
                 target);
  context_fail(module->context, "%s: %s has no processor '%s'", module->name, target, module->cpu);
}

bool processor_passes_alike(const Module *module, const Symbol *first, const Symbol *second) {
  const TargetTables *tables = module->target->tables;
  FeatureSet one = symbol_features(module, first), other = symbol_features(module, second);
  for (uint32_t index = 0; one != other && index < tables->class_count; index++)
    if (!(tables->classes[index].needs & ~one) != !(tables->classes[index].needs & ~other))
      return false;
  return true;
}

bool processor_can_inline(const Module *module, const Symbol *caller, const Symbol *callee) {
  return !(symbol_features(module, callee) & ~symbol_features(module, caller)) &&
         processor_passes_alike(module, caller, callee);
}
