/* A region is one reservation of addresses: a page for its own record, and an area for each
   segment. Areas fill from the bottom and never reuse an address; a page goes back to the system
   with the last allotment on it. A large allotment has a region to itself.

   Code and constants are written into pages elsewhere. Those get a copy of what is already on the
   first page, then their final protection, and then take the old pages' place in one system call.
   Changing the protection in place would fault a thread that runs there, and a second, writable
   mapping would be shared with a forked child. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "core/jit/pages.h"
#include "core/support/bits.h"
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { AREA_PAGES = 64, SMALL_PAGES = AREA_PAGES / 4, PRIVATE_ZEROS = MAP_PRIVATE | MAP_ANONYMOUS };

typedef struct Region {
  size_t size, page;
  size_t users; /* Allotments, and one more while it is open. */
  bool is_shared;
  uint8_t *areas[SEGMENT_COUNT];
  size_t filled[SEGMENT_COUNT];
  uint32_t page_users[SEGMENT_COUNT][AREA_PAGES]; /* If it is shared. */
} Region;

static const int protections[SEGMENT_COUNT] = {PROT_READ | PROT_EXEC, PROT_READ,
                                               PROT_READ | PROT_WRITE};

static Region *new_region(const size_t *sizes, size_t alignment, size_t page) {
  size_t size = alignment;
  for (Segment i = 0; i < SEGMENT_COUNT; i++) size += align_up(sizes[i], alignment);
  uint8_t *start = mmap(NULL, size, PROT_NONE, PRIVATE_ZEROS, -1, 0);
  if (start == MAP_FAILED) return NULL;
  Region region = {.size = size, .page = page};
  uint8_t *next = start + page + -(uintptr_t)(start + page) % alignment;
  for (Segment i = 0; i < SEGMENT_COUNT; i++) {
    region.areas[i] = next;
    next += align_up(sizes[i], alignment);
  }
  /* perf learns where code lies from this call. It hears nothing of pages that move there. */
  if (mprotect(region.areas[SEGMENT_CODE], sizes[SEGMENT_CODE], protections[SEGMENT_CODE]) == 0 &&
      mprotect(start, page, PROT_READ | PROT_WRITE) == 0 &&
      mprotect(region.areas[SEGMENT_DATA], sizes[SEGMENT_DATA], PROT_READ | PROT_WRITE) == 0)
    return memcpy(start, &region, sizeof region);
  munmap(start, size);
  return NULL;
}

static void leave_region(Region *region) {
  if (region && --region->users == 0) munmap(region, region->size);
}

static size_t next_offset(const Region *region, const Extent *extents, Segment segment) {
  return align_up(region->filled[segment], extents[segment].alignment);
}

static bool has_room(const Region *region, const Extent *extents) {
  for (Segment i = 0; i < SEGMENT_COUNT; i++)
    if (next_offset(region, extents, i) + extents[i].size > AREA_PAGES * region->page) return false;
  return true;
}

static Region *choose_region(Pages *pages, const Extent *extents) {
  size_t page = pages->open ? pages->open->page : (size_t)sysconf(_SC_PAGESIZE);
  size_t sizes[SEGMENT_COUNT], alignment = page, largest = 0;
  for (Segment i = 0; i < SEGMENT_COUNT; i++) {
    sizes[i] = extents[i].size;
    if (sizes[i] > largest) largest = sizes[i];
    if (extents[i].alignment > alignment) alignment = extents[i].alignment;
  }
  if (largest > SMALL_PAGES * page || alignment > page) return new_region(sizes, alignment, page);
  if (pages->open && has_room(pages->open, extents)) return pages->open;

  pages_free(pages);
  for (Segment i = 0; i < SEGMENT_COUNT; i++) sizes[i] = AREA_PAGES * page;
  Region *region = pages->open = new_region(sizes, page, page);
  if (!region) return NULL;
  region->is_shared = true;
  region->users = 1;
  return region;
}

/* The pages that an extent lies on. */
typedef struct Cover {
  size_t first, count; /* In its area. */
  size_t lead;         /* The bytes before the extent. */
  size_t size;
} Cover;

static Cover cover_of(const Allotment *allotment, Segment segment) {
  const Region *region = allotment->region;
  const Extent *extent = &allotment->extents[segment];
  size_t offset = (size_t)(extent->start - region->areas[segment]);
  Cover cover = {.first = offset / region->page, .lead = offset % region->page};
  cover.size = extent->size ? align_up(cover.lead + extent->size, region->page) : 0;
  cover.count = cover.size / region->page;
  return cover;
}

bool pages_allot(Pages *pages, Allotment *allotment) {
  Extent *extents = allotment->extents;
  for (Segment i = 0; i < SEGMENT_COUNT; i++)
    if (!extents[i].alignment) extents[i].alignment = 1;
  Region *region = allotment->region = choose_region(pages, extents);
  if (!region) return false;
  region->users++;
  for (Segment i = 0; i < SEGMENT_COUNT; i++) {
    size_t offset = next_offset(region, extents, i);
    extents[i].start = region->areas[i] + offset;
    region->filled[i] = offset + extents[i].size;
    Cover cover = cover_of(allotment, i);
    for (size_t k = 0; region->is_shared && k < cover.count; k++)
      region->page_users[i][cover.first + k]++;
  }
  extents[SEGMENT_DATA].draft = extents[SEGMENT_DATA].start;
  for (Segment i = 0; i < SEGMENT_DATA; i++) {
    Cover cover = cover_of(allotment, i);
    if (!cover.size) continue;
    /* That spares a fault, but large constants may be mostly zeros. */
    int populate = region->is_shared ? MAP_POPULATE : 0;
    uint8_t *draft =
        mmap(NULL, cover.size, PROT_READ | PROT_WRITE, PRIVATE_ZEROS | populate, -1, 0);
    if (draft == MAP_FAILED) return false;
    extents[i].draft = draft + cover.lead;
  }
  return true;
}

bool pages_reveal_code(const Allotment *allotment) {
  Cover cover = cover_of(allotment, SEGMENT_CODE);
  uint8_t *page = allotment->extents[SEGMENT_CODE].start - cover.lead;
  return mprotect(page, cover.size, protections[SEGMENT_CODE]) == 0;
}

bool pages_publish(Allotment *allotment) {
  for (Segment i = 0; i < SEGMENT_DATA; i++) {
    Extent *extent = &allotment->extents[i];
    if (!extent->draft) continue;
    Cover cover = cover_of(allotment, i);
    uint8_t *from = extent->draft - cover.lead, *to = extent->start - cover.lead;
    if (cover.lead && allotment->region->page_users[i][cover.first] > 1)
      memcpy(from, to, cover.lead);
    if (i == SEGMENT_CODE) __builtin___clear_cache((char *)from, (char *)from + cover.size);
    if (mprotect(from, cover.size, protections[i]) != 0 ||
        mremap(from, cover.size, cover.size, MREMAP_MAYMOVE | MREMAP_FIXED, to) == MAP_FAILED)
      return false;
    extent->draft = NULL;
  }
  return true;
}

void pages_retire_addresses(const Allotment *allotment) { allotment->region->users++; }

/* Only the pages at the ends can have other users. */
static void release_extent(const Allotment *allotment, Segment segment) {
  Region *region = allotment->region;
  const Extent *extent = &allotment->extents[segment];
  Cover cover = cover_of(allotment, segment);
  if (extent->draft && segment != SEGMENT_DATA) munmap(extent->draft - cover.lead, cover.size);
  size_t first = cover.first, end = first + cover.count;
  if (region->is_shared && cover.count) {
    uint32_t *users = region->page_users[segment];
    for (size_t k = first; k < end; k++) users[k]--;
    if (users[end - 1]) end--;
    if (users[first]) first++;
  }
  if (first >= end || region->users == 1) return;
  uint8_t *start = region->areas[segment] + first * region->page;
  size_t size = (end - first) * region->page;
  /* Data has the same protection whether it is in use or not. */
  (void)madvise(start, size, MADV_DONTNEED);
  if (segment != SEGMENT_DATA) (void)mprotect(start, size, PROT_NONE);
}

void pages_release(Allotment *allotment) {
  for (Segment i = 0; allotment->region && i < SEGMENT_COUNT; i++) release_extent(allotment, i);
  leave_region(allotment->region);
  *allotment = (Allotment){0};
}

void pages_free(Pages *pages) {
  leave_region(pages->open);
  pages->open = NULL;
}
