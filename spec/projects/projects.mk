# `make projects` builds Debian's sources of some real projects with `ldag cc`, and runs their own
# tests. That takes about half an hour of one processor. `make projects/zlib` does so for one.

PROJECTS := $(addprefix projects/,zlib lua zstd zstd-meson sqlite fmt ldag)

.PHONY: projects $(PROJECTS)
projects: $(PROJECTS)

$(PROJECTS): projects/%: package
	@spec/support/require projects $(if $(filter lua ldag,$*),test)
	@PATH='$(abspath $(BUILD))/bin':"$$PATH" $(SEARCH) LDAG_BUILD='$(abspath $(BUILD))' \
	  spec/projects/build $* '$(abspath $(BUILD))/projects' $(JOBS)
