/* Replaces a file so that no signal leaves a part of it behind, which Lua's library cannot do.

   The bytes go into a file without a name, which is gone if the process is. Only `rename` replaces
   a file in one step, so the new one then has a temporary name for a moment, with signals held
   back. Some file systems have no nameless files; there, signals wait for the whole write. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "bindings/files.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { FILE_MODE = 0666 };

typedef struct Replacement {
  const char *path, *folder, *temporary, *bytes;
  size_t size;
} Replacement;

static bool write_all(int file, const char *bytes, size_t size) {
  while (size) {
    ssize_t written = write(file, bytes, size);
    if (written < 0) return false;
    bytes += written;
    size -= (size_t)written;
  }
  return true;
}

static bool give_name(int file, const char *name) {
  char link[sizeof "/proc/self/fd/2147483647"];
  (void)snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  return linkat(AT_FDCWD, link, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
}

/* These two give 0 or an error number. `nameless` holds the bytes already, or is negative. */
static int put_in_place(const Replacement *job, int nameless) {
  if (nameless >= 0 && give_name(nameless, job->path)) return 0;
  int error = 0;
  if (nameless < 0 || !give_name(nameless, job->temporary)) {
    int file = open(job->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
    if (file < 0) return errno;
    if (!write_all(file, job->bytes, job->size)) error = errno;
    if (close(file) != 0 && !error) error = errno;
  }
  if (!error && rename(job->temporary, job->path) != 0) error = errno;
  if (error) unlink(job->temporary);
  return error;
}

static int replace(const Replacement *job) {
  int nameless = open(job->folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, FILE_MODE);
  int error = nameless < 0 || write_all(nameless, job->bytes, job->size) ? 0 : errno;
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  if (!error) error = put_in_place(job, nameless);
  if (nameless >= 0) close(nameless);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return error;
}

/* (path, its folder, an unused path in that folder, bytes) */
static int replace_file(lua_State *state) {
  Replacement job = {.path = luaL_checkstring(state, 1),
                     .folder = luaL_checkstring(state, 2),
                     .temporary = luaL_checkstring(state, 3)};
  job.bytes = luaL_checklstring(state, 4, &job.size);
  errno = replace(&job);
  return luaL_fileresult(state, errno == 0, NULL);
}

void bindings_open_files(lua_State *state) {
  lua_pushcfunction(state, replace_file);
  lua_setfield(state, -2, "replace_file");
}
