/* stb_connected_components: keeps track of which squares of a changing map can reach each other. */
#include "../real/common.h"
#define STBCC_GRID_COUNT_X_LOG2 8
#define STBCC_GRID_COUNT_Y_LOG2 8
#define STB_CONNECTED_COMPONENTS_IMPLEMENTATION
#include <stb/stb_connected_components.h>

enum { SIDE = 256, CHANGES = 100 };

int main(int argc, char **argv) {
  static unsigned char map[SIDE * SIDE];
  stbcc_grid *grid = malloc(stbcc_grid_sizeof());
  uint32_t state = 1;
  uint64_t sum = 0;
  for (int round = rounds(argc, argv); round--;) {
    for (int i = 0; i < SIDE * SIDE; i++) map[i] = next_random(&state) % 100 < 35;
    stbcc_init_grid(grid, map, SIDE, SIDE);
    for (int change = 0; change < CHANGES; change++) {
      int x = next_random(&state) % SIDE, y = next_random(&state) % SIDE;
      stbcc_update_grid(grid, x, y, change % 2);
      sum = sum * 3 + stbcc_query_grid_node_connection(grid, x, y, y, x);
    }
  }
  printf("%016llx\n", (unsigned long long)sum);
}
