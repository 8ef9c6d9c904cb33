/* A Lua host whose allocator fails on request. It runs a script with `starve(n, every)`, after
   which the nth allocation fails, and with `every` all later ones too; `starve(0)` ends that, and
   says whether any failed. Once the state is closed, no byte may be left. */
#include <lauxlib.h>
#include <lualib.h>
#include <stdbool.h>
#include <stdlib.h>

typedef struct Memory {
  lua_Integer countdown;
  bool every, failed;
  size_t live_bytes;
} Memory;

static void *allocate(void *user, void *block, size_t old_size, size_t new_size) {
  Memory *memory = user;
  if (!block) old_size = 0;
  bool counts = new_size > old_size && memory->countdown > 0;
  if (counts && --memory->countdown == 0) {
    memory->countdown = memory->every;
    memory->failed = true;
    return NULL;
  }
  memory->live_bytes += new_size - old_size;
  if (new_size) return realloc(block, new_size);
  free(block);
  return NULL;
}

static int starve(lua_State *state) {
  void *user;
  lua_getallocf(state, &user);
  Memory *memory = user;
  bool failed = memory->failed;
  *memory = (Memory){lua_tointeger(state, 1), lua_toboolean(state, 2), false, memory->live_bytes};
  lua_pushboolean(state, failed);
  return 1;
}

int main(int count, char **words) {
  Memory memory = {0};
  lua_State *state = lua_newstate(allocate, &memory);
  luaL_openlibs(state);
  lua_register(state, "starve", starve);
  bool failed = count != 2 || luaL_dofile(state, words[1]);
  if (failed) (void)fprintf(stderr, "%s\n", luaL_optstring(state, -1, "usage: lua_host SCRIPT"));
  lua_close(state);
  if (memory.live_bytes) (void)fprintf(stderr, "%zu bytes leak\n", memory.live_bytes);
  return failed || memory.live_bytes;
}
