/* The loaded rules. A rule keeps its number for good: an override only points it at other code. */
#include "core/match/image.h"
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

void matcher_init(Matcher *matcher, Context *context) {
  *matcher = (Matcher){.context = context, .fuel = UINT64_MAX};
  arena_init(&matcher->arena, context);
  arena_init(&matcher->index_arena, context);
  arena_init(&matcher->automaton_arena, context);
  arena_init(&matcher->trace_arena, context);
}

void matcher_free(Matcher *matcher) {
  if (matcher->mapping) (void)munmap(matcher->mapping, matcher->mapping_size);
  matcher->mapping = NULL;
  arena_free(&matcher->arena);
  arena_free(&matcher->index_arena);
  arena_free(&matcher->automaton_arena);
  arena_free(&matcher->trace_arena);
}

void matcher_borrow(Matcher *matcher, const Matcher *owner) {
  matcher->borrows = true;
  matcher->rules = owner->rules;
  matcher->loads = owner->loads;
  matcher->passes = owner->passes;
  matcher->stock_image = owner->stock_image;
  matcher->index_stale |= matcher->version != owner->version;
  matcher->version = owner->version;
}

const char *matcher_rule_name(const Matcher *matcher, uint32_t rule) {
  return matcher->rules.items[rule].image + matcher->rules.items[rule].record->name;
}

bool matcher_find_rule(Matcher *matcher, const char *name, uint32_t *rule) {
  for (; matcher->named_count < matcher->rules.count; matcher->named_count++) {
    const char *next = matcher_rule_name(matcher, matcher->named_count);
    name_table_insert(&matcher->arena, &matcher->names, next, strlen(next))->value =
        matcher->named_count + 1;
  }
  uint32_t found = name_table_get(&matcher->names, name, strlen(name));
  *rule = found - 1;
  return found != 0;
}

void matcher_disable_rule(Matcher *matcher, uint32_t rule) {
  matcher->rules.items[rule].disabled = true;
  matcher->index_stale = true;
  matcher->version++;
}

static bool header_is_valid(const ImageHeader *header) {
  return header->magic == IMAGE_MAGIC && header->fingerprint == IMAGE_FINGERPRINT &&
         header->size >= sizeof *header + (uint64_t)header->rule_count * sizeof(RuleRecord);
}

/* The image lasts as long as the matcher. */
static void add_image(Matcher *matcher, const ImageHeader *header) {
  const RuleRecord *records = (const RuleRecord *)(header + 1);
  const char *image = (const char *)header;
  bool stock = matcher->loads.count == 0;
  LIST_RESERVE(&matcher->arena, matcher->rules, (size_t)matcher->rules.count + header->rule_count);
  LIST_PUSH(&matcher->arena, matcher->loads, matcher->rules.count);
  matcher->index_stale = true;
  matcher->version++;
  if (stock) matcher->stock_image = image;
  if (header->passes) matcher->passes = (const void *)(image + header->passes);
  for (const RuleRecord *record = records; record < records + header->rule_count; record++) {
    uint32_t number = matcher->rules.count;
    if (record->flags & RECORD_OVERRIDE)
      REQUIRE(matcher->context, matcher_find_rule(matcher, image + record->name, &number));
    else
      matcher->rules.items[matcher->rules.count++] = (Rule){.stock = stock};
    Rule *rule = &matcher->rules.items[number];
    rule->record = record;
    rule->image = image;
    if (record->flags & RECORD_DISABLED) rule->disabled = true;
  }
}

static size_t checked_size(const Matcher *matcher, const void *image, size_t size) {
  ImageHeader header = {0};
  if (size >= sizeof header) memcpy(&header, image, sizeof header);
  if (!header_is_valid(&header) || header.size > size)
    context_fail(matcher->context, "not an image of rules for this build of ldag");
  return header.size;
}

void matcher_load(Matcher *matcher, const void *image, size_t size) {
  add_image(matcher, arena_copy(&matcher->arena, image, checked_size(matcher, image, size)));
}

void matcher_load_lasting(Matcher *matcher, const void *image, size_t size) {
  checked_size(matcher, image, size);
  add_image(matcher, image);
}

/* It is mapped, since most of it is for other targets and is never looked at. */
void matcher_load_file(Matcher *matcher, const char *path) {
  REQUIRE(matcher->context, !matcher->mapping);
  int file = open(path, O_RDONLY | O_CLOEXEC);
  struct stat status = {0};
  if (file < 0) context_fail(matcher->context, "%s: %s", path, strerror(errno));
  bool has_header = !fstat(file, &status) && status.st_size >= (off_t)sizeof(ImageHeader);
  size_t size = (size_t)status.st_size;
  void *mapping = has_header ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0) : NULL;
  int problem = errno;
  (void)close(file);
  if (mapping == MAP_FAILED) context_fail(matcher->context, "%s: %s", path, strerror(problem));
  matcher->mapping = mapping;
  matcher->mapping_size = size;
  const ImageHeader *header = mapping;
  if (!header || !header_is_valid(header) || header->size > size)
    context_fail(matcher->context, "%s: not an image of rules for this build of ldag", path);
  add_image(matcher, header);
}
