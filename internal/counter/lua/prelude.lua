-- What every other file builds on. The script is this file, the modules, and the driver. Redis runs
-- it from the top for every batch, so a module is run only when `need` first asks for what it returns.
--
-- An algorithm is a module that returns a table of four functions. `used` is the usage in whole units, `ends`
-- is when the counter is empty again, and `state` is whatever else `open` wants to hand to the other three.
--
--   open(key, rule, now)                                              -> used, ends, state
--   check(rule, now, amount, used, ends, state, member)               -> retry, wait
--   charge(key, rule, now, amount, used, ends, state, member)         -> used, ends, stamp
--   amend(key, rule, now, delta, used, ends, state, member, stamp)    -> used, ends, stamp
--
-- `retry` is 0 if the amount fits, NEVER if no wait helps, and otherwise the wait until it fits.
-- A `stamp` says where a charge landed, so that `amend` can find it. Only charge and amend change usage.
-- A bucket also sets `drains`: it has no window to outlive, so it is amended upward even after a reset.
-- A window sets `is_window`. A log may have `insert`, which puts a charge among later ones; replay.lua uses both.
--
-- gopher-lua carries out `a, b = x, y` on locals from left to right, so y must not read a.

local spread = unpack -- the elements of a list, as several values
local call, pack, unpack = redis.call, struct.pack, struct.unpack
local format, sub, floor, ceil, min, max = string.format, string.sub, math.floor, math.ceil, math.min, math.max

local NEVER = -1
local FOREVER = 221845392000000
local MOST = 2 ^ 52 -- usage stops here, while doubles are still exact

-- How long a key outlives its state. The driver sets it.
local grace

-- script.go writes `load_module`, which runs the file of that name.
local load_module
local loaded = {}

local function need(name)
  loaded[name] = loaded[name] or load_module(name)
  return loaded[name]
end

-- Redis would write a large number in exponent form, which its own commands refuse.
local function digits(number)
  return format('%d', number)
end

-- Writes a value and its expiry together.
local function save(key, value, ends)
  call('SET', key, value, 'PXAT', format('%d', ends + grace))
end

-- Packs what became of an item. encode.go describes the two forms.
local function outcome(used, ends, charged, stamp, era, retry, wait)
  if charged == 1 and stamp == ends and era == 0 and retry == 0 and wait == 0 then return pack('<dd', used, ends) end
  return pack('<ddddddd', -1 - used, ends, charged, stamp, era, retry, wait)
end
