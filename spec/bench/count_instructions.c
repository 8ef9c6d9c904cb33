/* A plugin for QEMU that counts the instructions of a program with one thread, and prints their
   number on standard error. Debian ships no header for plugins; this is version 1 of the API. */
#include <inttypes.h>
#include <stdio.h>

typedef uint64_t PluginId;
typedef struct TranslatedBlock TranslatedBlock;
enum { INLINE_ADD_U64 };

void qemu_plugin_register_vcpu_tb_trans_cb(PluginId id, void (*call)(PluginId, TranslatedBlock *));
void qemu_plugin_register_vcpu_tb_exec_inline(TranslatedBlock *block, int operation, void *counter,
                                              uint64_t amount);
void qemu_plugin_register_atexit_cb(PluginId id, void (*call)(PluginId, void *), void *user);
size_t qemu_plugin_tb_n_insns(const TranslatedBlock *block);
int qemu_plugin_install(PluginId id, const void *about, int argc, char **argv);

const int qemu_plugin_version = 1;
static uint64_t executed;

static void count_block(PluginId id, TranslatedBlock *block) {
  (void)id;
  qemu_plugin_register_vcpu_tb_exec_inline(block, INLINE_ADD_U64, &executed,
                                           qemu_plugin_tb_n_insns(block));
}

static void report(PluginId id, void *user) {
  (void)id, (void)user;
  fprintf(stderr, "%" PRIu64 " instructions\n", executed);
}

int qemu_plugin_install(PluginId id, const void *about, int argc, char **argv) {
  (void)about, (void)argc, (void)argv;
  qemu_plugin_register_vcpu_tb_trans_cb(id, count_block);
  qemu_plugin_register_atexit_cb(id, report, NULL);
  return 0;
}
