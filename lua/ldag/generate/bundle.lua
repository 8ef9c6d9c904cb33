-- Puts several modules into one precompiled chunk that preloads them. Finding and opening each, and
-- parsing a library that comes as text, would take as long as compiling a small file does.

---Writes the chunk to standard output.
---@param names string parted by spaces
return function(names)
  local lines = {}
  for name in names:gmatch "%S+" do
    local chunk = assert(loadfile(assert(package.searchpath(name, package.path))))
    local is_own = name:find "^ldag" ~= nil
    local line = "package.preload[%q] = function(...) return load(%q)(...) end"
    lines[#lines + 1] = line:format(name, string.dump(chunk, not is_own))
  end
  assert(io.write(string.dump(assert(load(table.concat(lines, "\n"))), true)))
end
