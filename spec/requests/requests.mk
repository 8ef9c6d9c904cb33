# `make requests-sweep` tries each code-generation option of clang, which takes some minutes.
# `make requests-manual` writes doc/requests.md.

SWEEPS := $(foreach compiler,clang-14 clang-22,$(TARGETS:%=requests-sweep/$(compiler)/%))

.PHONY: requests-manual requests-sweep $(SWEEPS)

requests-manual: package
	@$(SEARCH) $(LUA) -e 'io.write((require "spec.requests.manual"))' > $(BUILD)/requests.md
	@cp $(BUILD)/requests.md doc/requests.md

requests-sweep:
	@spec/support/require build test sweep
	@$(MAKE) $(IN_PARALLEL) --keep-going --output-sync $(SWEEPS)

$(SWEEPS): requests-sweep/%: package
	@$(SEARCH) LDAG_BUILD='$(BUILD)' $(LUA) -e \
	  'os.exit(require("spec.requests.sweep").run("$(*D)", "$(*F)"), true)'
