-- A token bucket that warms up over rule.size milliseconds. A request waits for those before it,
-- and its own cost delays the next. A unit takes three intervals when cold, falling evenly to one
-- at half warmth. Work warms the bucket, and idle time cools it, millisecond for millisecond.
--
-- The value holds `busy` (the time until the next turn) and `warmth` as of the instant `at`, and the
-- last charge, so that it can be given back: its units, the time it took and the warmth it added.
local SLACK = 2 ^ -10 -- rounding error that must not become a millisecond of waiting
local warmup = { drains = true }

local function used_of(rule, busy)
  return min(max(ceil((busy - SLACK) * rule.limit / rule.per), 0), MOST)
end

local function write(key, rule, at, busy, warmth, units, took, warmed)
  local ends = min(at + ceil(busy + warmth), FOREVER)
  save(key, pack('<ddddddd', at, busy, warmth, ends, units, took, warmed), ends)
  return used_of(rule, busy), ends, ends
end

function warmup.open(key, rule, now)
  local value = call('GET', key)
  if not value then return 0, now end
  local at, busy, warmth, ends = unpack('<dddd', value)
  if ends <= now then return 0, now end
  if now > at then busy, at = busy - (now - at), now end
  if busy < 0 then warmth, busy = max(warmth + busy, 0), 0 end
  return used_of(rule, busy), ends, { at = at, busy = busy, warmth = warmth, value = value }
end

function warmup.check(rule, now, _, used, ends, state)
  if used == 0 then return 0, 0 end
  if ends >= FOREVER then return NEVER, 0 end
  local wait = state.at - now + ceil(state.busy - SLACK)
  if wait > rule.max_wait then return wait - rule.max_wait, 0 end
  return 0, wait
end

function warmup.charge(key, rule, now, amount, _, _, state)
  local at, busy, warmth = now, 0, 0
  if state then at, busy, warmth = state.at, state.busy, state.warmth end
  local work, half = amount * rule.per / rule.limit, rule.size / 2
  local took = work
  if warmth < half then
    local before = half - warmth
    local after = before > work and before - work or 0
    took = work + (before * before - after * after) / half
  end
  local warmed = min(work, rule.size - warmth)
  return write(key, rule, at, busy + took, warmth + warmed, amount, took, warmed)
end

-- Only the last turn can be given back, as in a leaky bucket.
function warmup.amend(key, rule, now, delta, used, ends, state, _, stamp)
  if delta > 0 then return warmup.charge(key, rule, now, delta, used, ends, state) end
  if not state or stamp ~= ends then return used, ends, stamp end
  local units, took, warmed = unpack('<ddd', state.value, 33)
  local share = units > -delta and -delta / units or 1
  return write(key, rule, state.at, max(state.busy - took * share, 0), max(state.warmth - warmed * share, 0),
    max(units + delta, 0), took * (1 - share), warmed * (1 - share))
end

return warmup
