-- The options of clang that may change the code it makes.
local toolchain = require "spec.support.toolchain"

-- Those whose values clang cannot list, and those that count only together.
local spelled_out = [[
  -O0 -O1 -Os -Oz -Og -Ofast -g -pg -fPIC -flto=thin -Wframe-larger-than=100
  -fsanitize=address -fsanitize=hwaddress -fsanitize=thread -fsanitize=memory -fsanitize=undefined
  -fsanitize=function -fsanitize=kcfi -fsanitize=safe-stack -fsanitize=shadow-call-stack
  -fsanitize=dataflow -fsanitize=realtime -fsanitize=type -fsanitize=fuzzer-no-link
  -fsanitize=undefined&-fsanitize-trap=undefined -fsanitize-coverage=trace-pc-guard,pc-table
  -fsanitize=cfi&-flto&-fvisibility=hidden -fexperimental-sanitize-metadata=all
  -falign-functions=64 -falign-loops=64 -fpatchable-function-entry=4,2 -ftrap-function=stop
  -fno-builtin-memcmp -fdenormal-fp-math=preserve-sign -ffp-model=strict -ffp-model=fast
  -fxray-instrument&-fxray-instruction-threshold=1 -fprofile-instr-generate&-fcoverage-mapping
  -pg&-mfentry -mcmodel=kernel -mcmodel=medium -mcmodel=large
  -mcmodel=medium&-mlarge-data-threshold=10 -mstack-alignment=8 -mstack-alignment=64
  -fstack-clash-protection&-mstack-probe-size=8192 -fstack-protector&--param=ssp-buffer-size=4
  -fstack-protector&-mstack-protector-guard=global
  -fstack-protector&-mstack-protector-guard-reg=gs
  -fstack-protector&-mstack-protector-guard-offset=16
  -fstack-protector&-mstack-protector-guard-symbol=guard
  -fstack-protector&-mstack-protector-guard=tls&-mstack-protector-guard-reg=r13&-mstack-protector-guard-offset=16
  -mharden-sls=all -mharden-sls=return -mharden-sls=indirect-jmp -mrecip=all
  -mprefer-vector-width=128 -mtune=znver3 -march=x86-64-v2 -march=x86-64-v4 -march=atom
  -mcpu=pwr7 -mcpu=pwr9 -mcpu=pwr10 -mcpu=pwr9&-mno-power9-vector -mabi=elfv1 -mabi=ieeelongdouble
]]

-- These write files, start other compilers, or make something that is no C for a processor.
local elsewhere = "cuda hip sycl openmp offload openacc objc modul time%-trace crash driver plugin "
  .. "stack%-usage save%-optimization proc%-stat test%-coverage syntax%-only embed"

local function completions(compiler, prefix)
  local found = {}
  for word in toolchain.run({ compiler, "--autocomplete=" .. prefix }):gmatch "([^\t\n]+)[^\n]*" do
    table.insert(found, word)
  end
  return found
end

local function belongs_elsewhere(option)
  for word in elsewhere:gmatch "%S+" do
    if option:find(word) then return true end
  end
end

-- Each item is one option, or several that `&` joins.
return function(compiler)
  local options = {}
  for option in spelled_out:gmatch "%S+" do
    table.insert(options, option)
  end
  for _, prefix in ipairs { "-f", "-m" } do
    for _, option in ipairs(completions(compiler, prefix)) do
      if not belongs_elsewhere(option) then
        for _, value in ipairs(option:find "=$" and completions(compiler, option) or { "" }) do
          if not value:find "^%-" then table.insert(options, option .. value) end
        end
      end
    end
  end
  return options
end
