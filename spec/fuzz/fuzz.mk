# `make fuzz` runs each fuzzer for FUZZ_SECONDS under ASan and UBSan. `fuzz-reader` is libFuzzer on
# the IR reader, with the whole pipeline behind it; it keeps its corpus and any failing input in
# $(BUILD)/fuzz. `fuzz-specs` gives the seeded specs of this folder a long round.

.PHONY: fuzz fuzz-reader fuzz-specs

FUZZ_CC ?= clang-22
FUZZ_SECONDS ?= 60
FUZZ_SEED ?= $(shell date +%s)
FUZZ_SPECS ?= spec/fuzz
FUZZ_FLAGS := -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
FUZZ_OBJECTS := $(CORE_OBJECTS:$(BUILD)/objects/%=$(BUILD)/fuzz/objects/%) \
  $(BUILD)/fuzz/objects/spec/fuzz/reader.o

define compile_for_fuzzing
@mkdir -p $(@D)
@echo "CC $< (fuzzing)"
@$(FUZZ_CC) $(COMPILE) $(FUZZ_FLAGS) -MMD -MP -c $< -o $@
endef

$(BUILD)/fuzz/objects/%.o: %.c | $(TABLES)
	$(compile_for_fuzzing)

$(BUILD)/fuzz/objects/generated/%.o: $(BUILD)/generated/%.c | $(TABLES)
	$(compile_for_fuzzing)

$(BUILD)/fuzz/reader: $(FUZZ_OBJECTS)
	$(FUZZ_CC) $(FUZZ_FLAGS) $^ -lm -o $@

fuzz:
	@spec/support/require build test fuzz
	@$(MAKE) $(IN_PARALLEL) fuzz-reader
	@$(MAKE) $(IN_PARALLEL) fuzz-specs

fuzz-specs:
	LDAG_FUZZ_SECONDS=$(FUZZ_SECONDS) LDAG_FUZZ_SEED=$(FUZZ_SEED) VERBOSE=1 \
	  $(MAKE) SANITIZE=1 SPECS='$(FUZZ_SPECS)' specs

fuzz-reader: package $(BUILD)/fuzz/reader
	@mkdir -p $(BUILD)/fuzz/corpus
	$(LUA) spec/fuzz/seeds.lua $(BUILD)/fuzz/corpus
	LDAG_IMAGE=$(IMAGE) $(BUILD)/fuzz/reader -max_total_time=$(FUZZ_SECONDS) -seed=$(FUZZ_SEED) \
	  -timeout=60 -max_len=12000 -len_control=0 -artifact_prefix=$(BUILD)/fuzz/ $(BUILD)/fuzz/corpus

-include $(FUZZ_OBJECTS:.o=.d)
