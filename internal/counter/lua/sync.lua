-- The two steps of a sync, which makes a counter or receipt equal its row plus its pending charges. step_sync.go
-- says what each promises, and steps.lua how a step is called.
local list, steps = need('list'), {}

local TOKEN, MOST_TOKENS = 16, 32

function steps.fence(_, _, _, row, token, most_owed)
  if not list.is_calm() and list.count('O' .. row) > unpack('<d', most_owed) then return 'owed' end
  local fence = list.find('F' .. row)
  local earlier = fence and sub(sub(fence, #row + 2), -TOKEN * MOST_TOKENS) or ''
  list.add('F' .. row .. earlier .. token)
  if fence then list.remove(fence) end
  local calls = list.range('c' .. row)
  if #calls == 0 then return 'fenced' end
  for index, charge in ipairs(calls) do calls[index] = sub(charge, #row + 2, #row + 17) end
  return { 'fenced', table.concat(calls) }
end

-- Takes a token out of a row's fence, with all that came before it. Returns false if the fence does not hold it.
local function lift(row, token)
  if list.remove('F' .. row .. token) == 1 then return true end
  local fence = list.find('F' .. row) or ''
  for position = #row + 2, #fence, TOKEN do
    if sub(fence, position, position + TOKEN - 1) == token then
      local later = sub(fence, position + TOKEN)
      if later ~= '' then list.add('F' .. row .. later) end
      list.remove(fence)
      return true
    end
  end
  return false
end

-- Sorts the row's charges into those that the ledger has, together with their marks, and those that it has not.
local function sort_out(row, stored_calls)
  if stored_calls == '' then return {}, list.range('c' .. row) end
  local is_stored, stored, pending = {}, {}, {}
  for position = 1, #stored_calls, 16 do is_stored[sub(stored_calls, position, position + 15)] = true end
  for _, kind in ipairs(list.kinds()) do
    for _, member in ipairs(list.range(kind .. row)) do
      if is_stored[sub(member, #row + 2, #row + 17)] then
        stored[#stored + 1] = member
      elseif kind == 'c' then
        pending[#pending + 1] = member
      end
    end
  end
  return stored, pending
end

local function put(key, value, ends)
  if value == '' then call('DEL', key) else save(key, value, ends) end
end

-- A receipt stays as it is while the call that wrote it is pending.
local function rewrite_receipt(key, row, value, ends, pending)
  local receipt = #pending > 0 and call('GET', key)
  for _, charge in ipairs(pending) do
    if receipt and sub(charge, #row + 10, #row + 17) == list.caller_of(receipt) then return end
  end
  put(key, value, ends)
end

local function time_of(charge, row)
  local time = 0
  for _, byte in ipairs({ string.byte(charge, #row + 2, #row + 9) }) do time = time * 256 + byte end
  return time
end

-- Adds a pending charge to its counter. If it lands in another window than before, the list says so, for an undo.
local function add_pending(key, rule, now, row, charge)
  local member, limit = unpack('<dd', charge, #row + 26)
  local amount, stamp = unpack('<dd', charge, #charge - 15)
  if amount <= 0 or limit <= 0 and rule.algorithm.drains then return end
  local own_rule = setmetatable({ limit = limit }, { __index = rule })
  local _, _, landed = need('replay')(key, own_rule, now, amount, member, stamp, time_of(charge, row))
  if landed ~= stamp and not rule.algorithm.drains then
    list.add(sub(charge, 1, -9) .. pack('<d', landed))
    list.remove(charge)
  end
end

local function rewrite_counter(key, rule, now, row, shape, value, ends, pending)
  put(key, value, ends)
  for _, charge in ipairs(pending) do
    if unpack('<d', charge, #row + 18) == shape then add_pending(key, rule, now, row, charge) end
  end
end

local function standing(key, rule, now)
  local used, ends = rule.algorithm.open(key, rule, now)
  return pack('<dd', used, ends)
end

function steps.rewrite(now, key, rule, row, token, value, stored_calls, numbers)
  local ends, shape, reports = unpack('<ddd', numbers)
  if not lift(row, token) then return list.has_any(list.spoilt_fence(row)) and 'spoilt' or 'late' end

  local stored, pending = sort_out(row, stored_calls)
  local before = reports > 0 and standing(key, rule, now)
  if rule then
    rewrite_counter(key, rule, now, row, shape, value, ends, pending)
  else
    rewrite_receipt(key, row, value, ends, pending)
  end
  for _, member in ipairs(stored) do list.remove(member) end
  return before and { 'rewritten', before .. standing(key, rule, now) } or 'rewritten'
end

return steps
