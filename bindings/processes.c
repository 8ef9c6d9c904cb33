/* Runs a Lua function in a copy of this process, for lua/ldag/parallel.lua. The copy has the loaded
   rules and the function's upvalues, so nothing has to be sent to it, and its crash is its own. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "bindings/processes.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_CHILDREN = 256, MILLISECONDS_PER_WAIT = 250 };

typedef struct Child {
  luaL_Stream stream;
  pid_t id;
} Child;

/* One whose answer has not been read to its end is killed. */
static int close_child(lua_State *state) {
  Child *child = luaL_checkudata(state, 1, LUA_FILEHANDLE);
  int status = 0;
  pid_t ended = waitpid(child->id, &status, WNOHANG);
  if (ended == 0 && !feof(child->stream.f)) kill(child->id, SIGKILL);
  (void)fclose(child->stream.f);
  while (ended == 0 && waitpid(child->id, &status, 0) < 0 && errno == EINTR) continue;
  errno = 0;
  return luaL_execresult(state, status);
}

/* It leaves by `_exit`, since the handlers and the open files are the parent's. */
static _Noreturn void work_as_child(lua_State *state, int answer_file) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  lua_pushvalue(state, 1);
  size_t size = 0;
  const char *answer = lua_pcall(state, 0, 1, 0) == LUA_OK ? lua_tolstring(state, -1, &size) : NULL;
  FILE *file = fdopen(answer_file, "w");
  _exit(!answer || !file || fwrite(answer, 1, size, file) != size || fflush(NULL) != 0);
}

/* (function): gives a file from which to read the string that the function returns. */
static int fork_child(lua_State *state) {
  luaL_checktype(state, 1, LUA_TFUNCTION);
  Child *child = lua_newuserdatauv(state, sizeof *child, 0);
  *child = (Child){0};
  luaL_setmetatable(state, LUA_FILEHANDLE);
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return luaL_fileresult(state, 0, NULL);
  (void)fflush(NULL);
  child->stream.f = fdopen(ends[0], "r");
  child->id = child->stream.f ? fork() : -1;
  if (child->id == 0) work_as_child(state, ends[1]);
  int error = errno;
  close(ends[1]);
  if (child->id < 0) {
    (void)(child->stream.f ? fclose(child->stream.f) : close(ends[0]));
    errno = error;
    return luaL_fileresult(state, 0, NULL);
  }
  child->stream.closef = close_child;
  return 1;
}

/* (files): gives the place of one that has something to read or has ended, or after a while nil. */
static int first_ready(lua_State *state) {
  struct pollfd files[MOST_CHILDREN];
  lua_Integer count = luaL_len(state, 1);
  luaL_argcheck(state, count >= 1 && count <= MOST_CHILDREN, 1, "1 to 256 files are wanted");
  for (int i = 0; i < count; i++) {
    lua_geti(state, 1, i + 1);
    luaL_Stream *stream = luaL_testudata(state, -1, LUA_FILEHANDLE);
    if (!stream || !stream->closef) return luaL_argerror(state, 1, "open files are wanted");
    files[i] = (struct pollfd){.fd = fileno(stream->f), .events = POLLIN};
    lua_pop(state, 1);
  }
  if (poll(files, (nfds_t)count, MILLISECONDS_PER_WAIT) <= 0) return 0;
  for (int i = 0; i < count; i++) {
    if (!files[i].revents) continue;
    lua_pushinteger(state, i + 1);
    return 1;
  }
  return 0;
}

void bindings_open_processes(lua_State *state) {
  static const luaL_Reg functions[] = {{"fork", fork_child}, {"first_ready", first_ready}, {0}};
  luaL_setfuncs(state, functions, 0);
}
