-- What every other file builds on. The script is this file, the algorithms, and the driver.
--
-- An algorithm is a table of four functions. `used` is the usage in whole units, `ends` is when the
-- counter is empty again, and `state` is whatever else `open` wants to hand to the other three.
--
--   open(key, rule, now)                                              -> used, ends, state
--   check(rule, now, amount, used, ends, state, member)               -> retry, wait
--   charge(key, rule, now, amount, used, ends, state, member)         -> used, ends, stamp
--   amend(key, rule, now, delta, used, ends, state, member, stamp)    -> used, ends, stamp
--
-- `retry` is 0 if the amount fits, NEVER if no wait helps, and otherwise the wait until it fits.
-- A `stamp` says where a charge landed, so that `amend` can find it. Only charge and amend change usage.
-- A bucket also sets `drains`: it has no window to outlive, so it is amended upward even after a reset.
--
-- gopher-lua carries out `a, b = x, y` on locals from left to right, so y must not read a.

local call, pack, unpack = redis.call, struct.pack, struct.unpack
local format, sub, floor, ceil, min, max = string.format, string.sub, math.floor, math.ceil, math.min, math.max

local NEVER = -1
local FOREVER = 221845392000000
local MOST = 2 ^ 52 -- usage stops here, while doubles are still exact

-- How long a key outlives its state. The driver sets it.
local grace

-- Each file adds a constructor here, and the driver runs only those that a batch needs.
local define, built = {}, {}

local function need(name)
  built[name] = built[name] or define[name]()
  return built[name]
end

-- Redis would write a large number in exponent form, which its own commands refuse.
local function digits(number)
  return format('%d', number)
end

-- Writes a value and its expiry together.
local function save(key, value, ends)
  call('SET', key, value, 'PXAT', format('%d', ends + grace))
end

-- The index, from 0, of the first entry whose time is at least `time`. Entries are `width` bytes
-- long, start with their time, and are in order.
local function search(entries, width, time)
  local low, high = 0, #entries / width
  while low < high do
    local middle = floor((low + high) / 2)
    if unpack('<d', entries, middle * width + 1) < time then low = middle + 1 else high = middle end
  end
  return low
end
