#include "core/target/load.h"
#include "core/target/native.h"
#include <string.h>

static bool stands_for(const StockTarget *stock, const char *name) {
  size_t length = strcspn(name, "-");
  for (const char *const *word = stock->architectures; *word; word++)
    if (strlen(*word) == length && !memcmp(*word, name, length)) return true;
  return !strcmp(stock->name, name);
}

const StockTarget *target_find_stock(const char *name) {
  for (const StockTarget *stock = stock_targets; stock->name; stock++)
    if (stands_for(stock, name)) return stock;
  return NULL;
}

const StockTarget *target_stock_host(void) {
  for (const StockTarget *stock = stock_targets; stock->name; stock++)
    if (stock->is_host) return stock;
  return NULL;
}

static const TargetRoot *link_records(Arena *arena, const TargetImage *image) {
  const char *records = (const char *)(image + 1), *constants = records + image->linked_bytes;
  const uint32_t *places = (const void *)(constants + image->constant_bytes);
  char *copy = arena_copy(arena, records, image->linked_bytes);
  for (uint32_t index = 0; index < image->pointer_count; index++) {
    uint64_t offset = 0;
    memcpy(&offset, copy + places[index] / 2, sizeof offset);
    const char *pointer = (places[index] % 2 ? constants : copy) + offset;
    memcpy(copy + places[index] / 2, (const void *)&pointer, sizeof offset);
  }
  return (const void *)copy;
}

static const Target *load(TargetSet *set, const TargetImage *image) {
  static const NativeTarget no_code = {0};
  const TargetRoot *root = link_records(set->arena, image);
  const StockTarget *lender = root->native ? target_find_stock(root->native) : NULL;
  const StockTarget *host = target_stock_host();
  if (root->native && !(lender && lender->native))
    context_fail(set->arena->context, "%s: ldag has no C for a target '%s'", root->tables.name,
                 root->native);
  Target *target = ARENA_ARRAY(set->arena, Target, 1);
  *target = (Target){&root->tables, &root->encoder, lender ? lender->native : &no_code,
                     host && stands_for(host, root->tables.triple),
                     ARENA_ZEROED(set->arena, _Atomic FeatureSet, 1)};
  LIST_PUSH(set->arena, set->loaded, target);
  return target;
}

static const Target *find_loaded(const TargetSet *set, const char *name) {
  for (uint32_t index = set->loaded.count; index--;)
    if (!strcmp(set->loaded.items[index]->tables->name, name)) return set->loaded.items[index];
  return NULL;
}

const Target *target_find(Context *context, const char *name) {
  const StockTarget *stock = target_find_stock(name);
  const Target *target = find_loaded(context->targets, name);
  if (target || !stock) return target;
  target = find_loaded(context->targets, stock->name);
  return target ? target : load(context->targets, stock->image);
}

const Target *target_host(Context *context) {
  const StockTarget *host = target_stock_host();
  return host ? target_find(context, host->name) : NULL;
}

const Target *target_add(Context *context, const void *image, size_t size) {
  REQUIRE(context, size >= sizeof(TargetImage) + sizeof(TargetRoot));
  const TargetImage *copy = arena_copy(context->targets->arena, image, size);
  REQUIRE(context, size == sizeof *copy + copy->linked_bytes + copy->constant_bytes +
                               sizeof(uint32_t) * copy->pointer_count);
  return load(context->targets, copy);
}
