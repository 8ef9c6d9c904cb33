# `make fuzz` runs libFuzzer on the IR reader, with the whole pipeline behind it, under ASan and
# UBSan. It keeps its corpus and any failing input in $(BUILD)/fuzz.

.PHONY: fuzz

FUZZ_CC ?= clang-22
FUZZ_SECONDS ?= 60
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

fuzz: all $(BUILD)/fuzz/reader
	@mkdir -p $(BUILD)/fuzz/corpus
	$(LUA) spec/fuzz/seeds.lua $(BUILD)/fuzz/corpus
	LDAG_IMAGE=$(IMAGE) $(BUILD)/fuzz/reader -max_total_time=$(FUZZ_SECONDS) -timeout=20 \
	  -artifact_prefix=$(BUILD)/fuzz/ $(BUILD)/fuzz/corpus

-include $(FUZZ_OBJECTS:.o=.d)
