---@meta ldag.core
-- The C module. It is the package's own; programs use `require "ldag"`.

---@class ldag.core
---@field targets string[]
---@field host? string
---@field load_bundled_image? fun(backend: ldag.core.Backend) in the C library, which holds the stock image
---@field open_bundled_image? fun(): file* likewise
---@field most_settings integer of a builtin
---@field [string] any what the rule engine, the builder, the interpreter and the JIT add
local core = {}

---A back end without rules.
---@return ldag.core.Backend
function core.new_backend() end

---@param name string a name or a triple
---@return string? name
function core.find_target(name) end

---Changes the heap of the whole process, so it is only for the command line.
function core.prefer_huge_pages() end

---@param path string
---@param folder string that of the path
---@param temporary string an unused path in that folder
---@param bytes string
---@return true?, string? reason
function core.replace_file(path, folder, temporary, bytes) end

---Runs a function in a copy of this process. Closing the file waits for it, or ends it.
---@param work fun(): string
---@return file*? answer, string? reason
function core.fork(work) end

---@param answers file*[]
---@return integer? place of one that can be read; nil after a quarter of a second
function core.first_ready(answers) end

---@class ldag.core.Builtin
---@field needs integer a form, from 0
---@field leaves integer
---@field takes_module boolean
---@field settings { name: string, least: number, most: number }[]

---@return table<string, ldag.core.Builtin>
function core.builtins() end

---@class ldag.core.Hooks: ldag.Observer
---@field compiles_once? boolean see core/pipeline/backend.h
---@field verify? boolean
---@field timing? boolean
---@field fuel? integer
---@field jobs? integer
---@field trace_all? boolean
---@field trace? fun(line: string)
---@field warn? fun(line: string)
---@field miss? fun(graph: ldag.Graph, rule: string, root: ldag.Node, site: integer, why: string?, m: ldag.Captures)
---@field passes table<integer, function> by their place in the pipeline
---@field walkers table<integer, fun(graph: ldag.Graph, captures: ldag.Captures): ldag.NodeOrConstant?>

---@class ldag.core.Backend
---@field [string] any
local Backend = {}

---The table is kept, and its functions are looked up when they are called.
---@param hooks ldag.core.Hooks
function Backend:configure(hooks) end

---@class ldag.core.Pass
---@field name string
---@field firings integer
---@field nanoseconds integer
---@field leaves_graph boolean
---@field leaves_generic boolean

---@return ldag.core.Pass[], integer lua_calls, integer lua_nanoseconds
function Backend:passes() end

---@param name string
---@param target? string
---@param level integer
---@param cpu? string
---@return ldag.core.Module
function Backend:new_module(name, target, level, cpu) end

---@class ldag.core.Module
---@field [string] any
local Module = {}

---@param source string|file* LLVM IR
---@return true?, string?
function Module:read(source) end

---@param big_endian boolean
function Module:set_big_endian(big_endian) end

---@return string
function Module:target() end

---@return string? place `NAME:LINE:COLUMN` of some `asm` that needs the assembler, if it has any
function Module:assembly_place() end

---@return string?, string?
function Module:combine() end

---@return string?, string?
function Module:object() end

---@return string?, string?
function Module:assembly() end

---@return { name: string, bytes: integer }[]?, string?
function Module:sizes() end

---@param step integer a pass's place in the pipeline
---@param visitor fun(graph: ldag.Graph)
---@return true?, string?
function Module:visit(step, visitor) end

return core
