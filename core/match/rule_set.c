/* The loaded rules. A rule keeps its number for good: an override only points it at other code. */
#include "core/match/image.h"
#include <errno.h>
#include <stdio.h>

void matcher_init(Matcher *matcher, Context *context) {
  *matcher = (Matcher){.context = context, .fuel = UINT64_MAX};
  arena_init(&matcher->arena, context);
  arena_init(&matcher->index_arena, context);
  arena_init(&matcher->automaton_arena, context);
  arena_init(&matcher->trace_arena, context);
}

void matcher_free(Matcher *matcher) {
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

/* The image already belongs to the matcher's arena. */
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

void matcher_load(Matcher *matcher, const void *image, size_t size) {
  ImageHeader header = {0};
  if (size >= sizeof header) memcpy(&header, image, sizeof header);
  if (!header_is_valid(&header) || header.size > size)
    context_fail(matcher->context, "not an image of rules for this build of ldag");
  add_image(matcher, arena_copy(&matcher->arena, image, header.size));
}

typedef struct ImageFile {
  Matcher *matcher;
  const char *path;
  FILE *stream;
} ImageFile;

static void read_image(void *data) {
  const ImageFile *file = data;
  ImageHeader header, *image = NULL;
  if (fread(&header, sizeof header, 1, file->stream) == 1 && header_is_valid(&header))
    image = arena_allocate(&file->matcher->arena, header.size);
  size_t rest = image ? header.size - sizeof header : 0;
  if (!image || fread(image + 1, 1, rest, file->stream) != rest)
    context_fail(file->matcher->context, "%s: not an image of rules for this build of ldag",
                 file->path);
  *image = header;
  add_image(file->matcher, image);
}

void matcher_load_file(Matcher *matcher, const char *path) {
  ImageFile file = {matcher, path, fopen(path, "rb")};
  if (!file.stream) context_fail(matcher->context, "%s: %s", path, strerror(errno));
  bool loaded = context_protect(matcher->context, read_image, &file);
  (void)fclose(file.stream);
  if (!loaded) context_fail(matcher->context, "%s", matcher->context->message);
}
