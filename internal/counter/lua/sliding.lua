-- Sliding windows, and concurrency, whose holds are charges that a settle gives back.
-- rule.size is the length of a slice, or 0.
--
-- The value is a log of (ends, amount) entries in order, and then a trailer: the index of the first
-- live entry, the number of entries, their live total, and when the first live one ends. A decision
-- reads and writes only the two ends of the log, so its cost does not grow with the log's length.
local ENTRY, MOST_LIVE, CELLS = 16, 1000, 500
local sliding, search = {}, need('search')

local function stamp_of(rule, now, used, ends)
  local stamp = now + rule.per
  if rule.size > 0 then stamp = (floor(now / rule.size) + 1) * rule.size + rule.per end
  if used > 0 and ends > stamp then return ends end
  return stamp
end
sliding.stamp = stamp_of

local function entries(key, from, to)
  return call('GETRANGE', key, digits(from * ENTRY), digits(to * ENTRY - 1))
end

-- Walks from the head past what has ended by `now`, and on until at most `target` is left.
-- Returns the new head, the usage from there, and the ends of the entries at and before it.
local function skip(log, used, now, target)
  local head, chunk, passed = log.head, 4, now
  while head < log.count do
    local text = entries(log.key, head, min(head + chunk, log.count))
    if text == '' or head < 0 or head > MOST then error('the log is damaged') end -- or this would never end
    for position = 1, #text, ENTRY do
      local ends, amount = unpack('<dd', text, position)
      if ends > now and used <= target then return head, used, ends, passed end
      head, used, passed = head + 1, used - amount, ends
    end
    chunk = chunk * 4
  end
  return head, used, passed, passed
end

local function rewrite(key, now, text, used)
  if #text == 0 then
    call('DEL', key)
    return now
  end
  local first, ends = unpack('<d', text), unpack('<d', text, #text - ENTRY + 1)
  save(key, text .. pack('<dddd', 0, #text / ENTRY, used, first), ends)
  return ends
end

-- Merges entries that share a cell of a fixed grid, so that none ever moves by more than a cell.
local function merge(text, cell)
  local merged, ends, amount = {}, unpack('<dd', text)
  for position = ENTRY + 1, #text, ENTRY do
    local next_ends, next_amount = unpack('<dd', text, position)
    if floor(next_ends / cell) ~= floor(ends / cell) then
      merged[#merged + 1], amount = pack('<dd', ends, amount), 0
    end
    ends, amount = next_ends, amount + next_amount
  end
  return table.concat(merged) .. pack('<dd', ends, amount)
end

function sliding.open(key, _, now)
  local tail = call('GETRANGE', key, '-48', '-1')
  if tail == '' then return 0, now end
  local ends, last, head, count, used, first = unpack('<dddddd', tail)
  if ends <= now then return 0, now end
  local log = { key = key, head = head, count = count, first = first, last = last }
  if first <= now then log.head, used, log.first = skip(log, used, now, MOST) end
  return used, ends, log
end

function sliding.check(rule, now, amount, used, _, log)
  local target = rule.limit - amount
  if used <= target then return 0, 0 end
  if target < 0 then return NEVER, 0 end
  if used == target + 1 then return log.first - now, 0 end
  local _, _, _, freed = skip(log, used, now, target)
  return freed - now, 0
end

function sliding.charge(key, rule, now, amount, used, ends, log)
  local stamp = stamp_of(rule, now, used, ends)
  if used == 0 then
    save(key, pack('<dddddd', stamp, amount, 0, 1, amount, stamp), stamp)
    return amount, stamp, stamp
  end
  if used + amount > MOST then return used, ends, stamp end
  used = used + amount
  local head, count = log.head, log.count
  if stamp == ends then
    call('SETRANGE', key, digits((count - 1) * ENTRY), pack('<dddddd', ends, log.last + amount, head, count, used, log.first))
  elseif count - head < MOST_LIVE and (head < 16 or head < count - head) then
    call('SETRANGE', key, digits(count * ENTRY), pack('<dddddd', stamp, amount, head, count + 1, used, log.first))
    call('PEXPIREAT', key, digits(stamp + grace))
  else
    local text = entries(key, head, count) .. pack('<dd', stamp, amount)
    if count - head >= MOST_LIVE then text = merge(text, ceil(rule.per / CELLS)) end
    rewrite(key, now, text, used)
  end
  return used, stamp, stamp
end

function sliding.insert(key, now, amount, used, ends, log, stamp)
  if used + amount > MOST then return used, ends, stamp end
  local text = entries(key, log.head, log.count)
  local offset = search(text, ENTRY, stamp) * ENTRY
  local found, there = unpack('<dd', text, offset + 1)
  local rest = sub(text, offset + 1)
  if found == stamp then rest = sub(rest, ENTRY + 1) else there = 0 end
  used = used + amount
  return used, rewrite(key, now, sub(text, 1, offset) .. pack('<dd', stamp, there + amount) .. rest, used), stamp
end

function sliding.amend(key, rule, now, delta, used, ends, log, _, stamp)
  if used == 0 or stamp <= now or stamp > ends or used + delta > MOST then return used, ends, stamp end
  local text = entries(key, log.head, log.count)
  local offset = search(text, ENTRY, stamp) * ENTRY
  local found, amount = unpack('<dd', text, offset + 1)
  if found - stamp >= ceil(rule.per / CELLS) then return used, ends, stamp end -- too far to be a merge
  local left = max(amount + delta, 0)
  text = sub(text, 1, offset) .. (left > 0 and pack('<dd', found, left) or '') .. sub(text, offset + ENTRY + 1)
  used = used - amount + left
  return used, rewrite(key, now, text, used), stamp
end

return sliding
