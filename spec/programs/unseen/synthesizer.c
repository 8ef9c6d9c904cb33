/* stb_hexwave: plays a sweep of band-limited waves. */
#include "../real/common.h"
#define STB_HEXWAVE_IMPLEMENTATION
#include <stb/stb_hexwave.h>

enum { SAMPLES = 1024, NOTES = 400 };

int main(int argc, char **argv) {
  static float samples[SAMPLES];
  uint64_t sum = 0;
  HexWave wave;
  hexwave_init(32, 16, NULL);
  hexwave_create(&wave, 1, 0.1F, 0.5F, 0.2F);
  for (int round = rounds(argc, argv); round--;)
    for (int note = 0; note < NOTES; note++) {
      hexwave_change(&wave, note % 2, (float)(note % 7) / 8, (float)(note % 5) / 4, 0.1F);
      hexwave_generate_samples(samples, SAMPLES, &wave, (float)(110 + 5 * note) / 44100);
      sum = checksum(sum, samples, sizeof samples);
    }
  printf("%016llx\n", (unsigned long long)sum);
}
