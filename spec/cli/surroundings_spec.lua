-- What the command takes from the folder that it runs in, and what it leaves there.
local lfs = require "lfs"
local toolchain = require "spec.support.toolchain"

local input = toolchain.file(".ll", "define i32 @main(i32 %x) { %y = mul i32 %x, 0 ret i32 %y }")
local command = toolchain.run({ "realpath", toolchain.build .. "/bin/ldag" }):sub(1, -2)

-- Runs a shell line in a new folder, with the command as $0 and some IR as $1.
local function in_new_folder(line, ...)
  local folder = toolchain.temporary()
  assert(lfs.mkdir(folder))
  return toolchain.run { "env", "-C", folder, "sh", "-ec", line, command, input, ... }
end

describe("the current folder", function()
  local plant = [[
    mkdir -p ldag/cli bin share/lua/5.4/ldag
    for file in lfs lpeg argparse ldag ldag/core ldag/cli/bundle ldag/cli/grep share/lua/5.4/ldag/init; do
      echo "os.exit(99)" >$file.lua; echo junk >$file.so
    done
    echo junk >ldag/stock.image
    for tool in z3 dot nproc mkfifo mktemp timeout cat rm sh; do
      printf '#!/bin/sh\n: >planted\n' >$tool; chmod +x $tool
    done
    echo 'rule "mine" "bor(x, x) => x"' >mine.lua
    ln -s "$0" bin/link; cp "$0" bin/copy
  ]]

  it("gives no command a module or a tool", function()
    local line = plant
      .. [[
      export LUA_PATH_5_4='./?.lua;?/init.lua;;' LUA_CPATH_5_4='?.so;;' PATH=".::$PATH"
      "$0" compile "$1" -o a.o
      bin/link grep 'mul(x, y)' "$1"
      "$0" view "$1" --function main -o a.svg
      "$0" prove --widths 4 mine.lua
      "$0" bisect "$1" -- 'test -s {}' 2>&1 || :
      test ! -e planted]]
    local said = in_new_folder(line)
    assert.matches("1 proved", said)
    assert.matches("passes with every firing", said)
  end)

  it("gives nothing to a command that has no package beside it", function()
    local line = plant
      .. [[
      mkdir -p apart/bin; mv bin/copy apart/bin
      LUA_PATH_5_4="./?.lua;$LUA_PATH_5_4" LUA_CPATH_5_4="./?.so;$LUA_CPATH_5_4" apart/bin/copy opt "$1"]]
    assert.matches("ret i32 0", in_new_folder(line))
  end)

  it("does not stand in for a library that is missing", function()
    local line = plant .. [[LUA_PATH_5_4='./?.lua' LUA_CPATH_5_4='./?.so' "$0" opt "$1" 2>&1 || :]]
    assert.matches("'lfs' is not installed", in_new_folder(line))
  end)

  it("gives a script what it requires", function()
    local line = [[
      echo 'return "from-helper"' >helper.lua
      echo 'rule((require "helper")) "bor(x, x) => x"' >mine.lua
      "$0" rules from-helper -s mine.lua]]
    assert.matches("^from%-helper ", in_new_folder(line))
  end)
end)

describe("a signal", function()
  it("during output leaves the old file and no other", function()
    -- A limit on the size of files ends the process in the middle of its write.
    local line = [[
      echo old >a.o
      (ulimit -c 0; ulimit -f 0; exec "$0" compile "$1" -o a.o) || kill -l $?
      ls -A; cat a.o]]
    assert.equal("XFSZ\na.o\nold\n", in_new_folder(line))
  end)

  for _, signal in ipairs { "TERM", "KILL" } do
    it(signal .. " leaves no temporary folder", function()
      local line = [[
        mkdir tmp
        TMPDIR=$PWD/tmp sh -c 'exec "$0" bisect "$1" -- "ls {} >seen; kill -$2 $$"' "$0" "$1" "$2" || kill -l $?
        grep -c "^$PWD/tmp/" seen
        timeout 60 sh -c 'until rmdir tmp; do sleep 0.01; done']]
      assert.equal(signal .. "\n1\n", in_new_folder(line, signal))
    end)
  end
end)
