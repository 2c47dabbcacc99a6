-- The level that both buckets keep: `whole` units and `part`/per of a unit, as of the instant `at`.
-- It drains rule.limit units every rule.per. All of it is exact integer arithmetic.
local meter = {}

-- a * b / c as quotient and remainder, for b and c below 2^40 and a quotient below 2^53.
local function muldiv(a, b, c)
  local product = a * b
  if product < 2 ^ 53 then
    local quotient = floor(product / c)
    return quotient, product - quotient * c
  end
  local high = floor(a / c)
  local low, quotient, rest = a - high * c, 0, 0
  for shift = 30, 0, -10 do
    local digit = floor(b / 2 ^ shift) % 1024
    rest = rest * 1024 + low * digit
    local carry = floor(rest / c)
    quotient, rest = quotient * 1024 + high * digit + carry, rest - carry * c
  end
  return quotient, rest
end

-- How long whole + part/per units take to drain, rounded up.
local function span(rule, whole, part)
  local per, limit = rule.per, rule.limit
  if whole * per / limit > FOREVER then return FOREVER end
  local quotient, rest = muldiv(whole, per, limit)
  return quotient + ceil((rest + part) / limit)
end

-- Lowers a level by what drains in `elapsed`, but by at most `most` units, and not below 0.
local function drain(rule, whole, part, elapsed, most)
  local units, rest = most, 0
  if elapsed * rule.limit / rule.per < most + 2 then units, rest = muldiv(elapsed, rule.limit, rule.per) end
  if units >= most then units, rest = most, 0 end
  whole, part = whole - units, part - rest
  if part < 0 then whole, part = whole - 1, part + rule.per end
  if whole < 0 then return 0, 0 end
  return whole, part
end

local function write(key, rule, now, whole, part, at)
  if whole == 0 and part == 0 then
    call('DEL', key)
    return 0, now, now
  end
  local ends = at + span(rule, whole, part)
  if ends > FOREVER then ends = FOREVER end
  save(key, pack('<dddd', whole, part, at, ends), ends)
  return part > 0 and whole + 1 or whole, ends, ends
end

function meter.open(key, rule, now)
  local value = call('GET', key)
  if not value then return 0, now end
  local whole, part, at, written = unpack('<dddd', value)
  if written <= now then return 0, now end
  if now > at then
    whole, part = drain(rule, whole, part, now - at, whole + 1)
    at = now
  end
  if whole == 0 and part == 0 then return 0, now end
  local ends = at + span(rule, whole, part)
  if ends > written then ends = written end -- the limit was lowered since
  return part > 0 and whole + 1 or whole, ends, { whole = whole, part = part, at = at, written = written }
end

-- How long from now until the level is down to `target` units.
function meter.until_level(rule, now, target, used, ends, level)
  if used <= target then return 0 end
  return min(level.at + span(rule, level.whole - target, level.part), ends) - now
end

function meter.charge(key, rule, now, amount, used, _, level)
  if used == 0 then return write(key, rule, now, amount, 0, now) end
  local whole = level.whole + amount
  return write(key, rule, now, whole < MOST and whole or MOST, level.part, level.at)
end

-- Gives back `amount` units, less what of them had drained anyway by `stamp`.
function meter.give_back(key, rule, now, amount, level, stamp)
  local whole, part = drain(rule, level.whole, level.part, stamp - level.at, amount)
  local used, ends = write(key, rule, now, whole, part, level.at)
  return used, ends, min(stamp, ends)
end

return meter
