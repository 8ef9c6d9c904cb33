/* stb_dxt: compresses a picture into the block formats of graphics cards. */
#include "../real/common.h"
#define STB_DXT_IMPLEMENTATION
#include <stb/stb_dxt.h>

enum { SIDE = 256 };

int main(int argc, char **argv) {
  unsigned char *pixels = test_picture(SIDE), block[64], packed[16];
  uint64_t sum = 0;
  for (int round = 2 * rounds(argc, argv); round--;)
    for (int y = 0; y < SIDE; y += 4)
      for (int x = 0; x < SIDE; x += 4) {
        for (int row = 0; row < 4; row++)
          memcpy(block + 16 * row, pixels + 4 * ((y + row) * SIDE + x), 16);
        stb_compress_dxt_block(packed, block, 1, round % 2 ? STB_DXT_HIGHQUAL : STB_DXT_NORMAL);
        sum = checksum(sum, packed, 16);
        stb_compress_bc5_block(packed, block);
        sum = checksum(sum, packed, 16);
      }
  printf("%016llx\n", (unsigned long long)sum);
}
