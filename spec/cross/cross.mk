# `make cross-jit` builds ldag for each target, and tests its JIT under QEMU: programs through the
# core, and calls between Lua and compiled code. `make cross-jit/riscv64` does so for one.
# It downloads Debian's Lua and libffi for the target.

triple_of = $(shell $(LUA) -e 'print(require("spec.support.toolchain").targets["$(1)"].triple)')

.PHONY: cross-jit
cross-jit: $(TARGETS:%=cross-jit/%)

$(BUILD)/cross/%/root:
	@spec/cross/fetch-lua $* $@.part
	@mv $@.part $@
.PRECIOUS: $(BUILD)/cross/%/root

$(BUILD)/jit-host: spec/cross/host.c $(CORE_OBJECTS)
	@$(CC) $(COMPILE) $^ -pthread -Wl,--no-as-needed -lm -o $@

$(TARGETS:%=cross-jit/%): cross-jit/%: $(BUILD)/cross/%/root package
	@$(MAKE) --no-print-directory BUILD=$(<D) CC=$(call triple_of,$*)-gcc CFLAGS=-O0 \
	  LUA_CFLAGS='-I$</usr/include/lua5.4' FFI_CFLAGS='-idirafter $</usr/include/$(call triple_of,$*)' \
	  FFI_LIBS=$</usr/lib/$(call triple_of,$*)/libffi.so $(<D)/jit-host $(MODULE:$(BUILD)/%=$(<D)/%)
	@$(SEARCH) LDAG_BUILD='$(BUILD)' LDAG_IMAGE='$(IMAGE)' $(LUA) spec/cross/jit.lua $* $(<D)
