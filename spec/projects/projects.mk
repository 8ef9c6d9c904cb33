# `make projects` builds Debian's sources of some real projects with `ldag cc`, and runs their own
# tests. That takes a quarter of an hour of one processor, and then the time of all the specs.

PROJECTS := $(addprefix projects/,zlib lua zstd zstd-meson sqlite fmt ldag)

.PHONY: projects $(PROJECTS)
projects: $(PROJECTS)

$(PROJECTS): projects/%: package
	@spec/support/require projects $(if $(filter lua ldag,$*),test)
	@PATH='$(abspath $(BUILD))/bin':"$$PATH" $(SEARCH) LDAG_BUILD='$(abspath $(BUILD))' \
	  spec/projects/build $* '$(abspath $(BUILD))/projects' $(JOBS)
