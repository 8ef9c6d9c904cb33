-- Compile time against run time as SVG, both over those of `llc -O2`. Compile time is logarithmic.

local WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 720, 400, 64, 696, 20, 344
local colours = { "#0072b2", "#444444", "#d55e00" }
local speedups = { 1, 2, 5, 10, 20, 50, 100 }

-- Each series is { name, mean, points }, and a point is { compile, run }.
return function(all_series)
  local parts, fastest, lowest, highest = {}, 1, 1, 1
  for _, series in ipairs(all_series) do
    for _, point in ipairs(series.points) do
      fastest = math.min(fastest, point.compile)
      lowest, highest = math.min(lowest, point.run), math.max(highest, point.run)
    end
  end
  fastest, lowest, highest = fastest / 1.5, (2 * lowest - 0.2) // 1 / 2, (2 * highest + 1) // 1 / 2

  local function add(format, ...)
    parts[#parts + 1] = format:format(...)
  end
  local function x(compile)
    return LEFT + (RIGHT - LEFT) * math.log(compile / fastest) / math.log(1.5 / fastest)
  end
  local function y(run)
    return BOTTOM - (BOTTOM - TOP) * (run - lowest) / (highest - lowest)
  end

  add('<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d"', WIDTH, HEIGHT)
  add ' font-family="sans-serif" font-size="13" text-anchor="middle">'
  add('<rect width="%d" height="%d" fill="white"/>', WIDTH, HEIGHT)
  for _, speedup in ipairs(speedups) do
    if 1 / speedup >= fastest then
      local at = x(1 / speedup)
      add('<path d="M%.1f %dV%d" stroke="#dddddd"/>', at, TOP, BOTTOM)
      add('<text x="%.1f" y="%d">%s</text>', at, BOTTOM + 18, speedup > 1 and "1/" .. speedup or 1)
    end
  end
  for run = lowest, highest, 0.5 do
    add('<path d="M%d %.1fH%d" stroke="#dddddd"/>', LEFT, y(run), RIGHT)
    add('<text x="%d" y="%.1f">%.1f</text>', LEFT - 18, y(run) + 4, run)
  end
  add('<text x="%d" y="%d">Compile time over llc -O2</text>', (LEFT + RIGHT) // 2, HEIGHT - 14)
  local turn = ("translate(18 %d) rotate(-90)"):format((TOP + BOTTOM) // 2)
  add('<text transform="%s">Run time over llc -O2</text>', turn)

  for index, series in ipairs(all_series) do
    add('<g fill="%s">', colours[index])
    for _, point in ipairs(series.points) do
      add('<circle cx="%.1f" cy="%.1f" r="4" opacity="0.4"/>', x(point.compile), y(point.run))
    end
    local across, down = x(series.mean.compile), y(series.mean.run)
    add('<circle cx="%.1f" cy="%.1f" r="8"/>', across, down)
    add('<text x="%.1f" y="%.1f" font-weight="bold">%s</text>', across, down - 16, series.name)
    add "</g>"
  end
  add "</svg>\n"
  return table.concat(parts, "\n")
end
