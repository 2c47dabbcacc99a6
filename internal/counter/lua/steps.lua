-- The steps that decide the fate of a pending call. step.go says what each promises.
--
-- A step is given the time, a key and a rule if it has them, and its arguments, which are strings. It returns a word,
-- a list of strings, or nothing. A `ref` names a charge: its row, and then its call's time and id in 16 bytes.
local list, steps = need('list'), {}

local function row_of(ref) return sub(ref, 1, -17) end
local function record_of(ref) return list.find('R' .. sub(ref, -16)) end

-- Returns the receipt under this key if the call of `ref` wrote it.
local function own_receipt(key, ref)
  local receipt = key and call('GET', key)
  return receipt and list.caller_of(receipt) == sub(ref, -8) and receipt
end

-- Removes a charge and its marks.
local function remove(ref)
  for _, kind in ipairs(list.kinds()) do
    local member = list.find(kind .. ref)
    if member then list.remove(member) end
  end
end

local function owed_bytes()
  local member = list.find('B')
  return member and unpack('<d', member, 2) or 0, member
end

local function add_owed_bytes(delta)
  local bytes, member = owed_bytes()
  if bytes + delta > 0 then list.add('B' .. pack('<d', bytes + delta)) end
  if member then list.remove(member) end
end

local function without_fenced(members)
  local free = {}
  for _, member in ipairs(members) do
    if not list.has_any('F' .. list.row_of(member)) then free[#free + 1] = member end
  end
  return free
end

function steps.unlist(_, _, _, ...)
  local members = { ... }
  if list.has_any('F') then members = without_fenced(members) end
  if not list.is_calm() then
    for _, member in ipairs(members) do remove(sub(member, 2, #list.row_of(member) + 17)) end
  elseif #members > 0 then
    list.remove(spread(members))
  end
end

function steps.undo(now, key, rule, ref, numbers)
  local charge = list.find('c' .. ref)
  if not charge then return 'absent' end
  if not list.is_calm() and (record_of(ref) or list.find('S' .. ref) or not rule and list.find('V' .. ref)) then
    return 'shared'
  end
  local used, ends = 0, now
  if rule then
    local amount, member = unpack('<dd', numbers)
    local stamp = unpack('<d', charge, #charge - 7)
    local state
    used, ends, state = rule.algorithm.open(key, rule, now)
    if amount > 0 then used, ends = rule.algorithm.amend(key, rule, now, -amount, used, ends, state, member, stamp) end
  elseif own_receipt(key, ref) then
    call('DEL', key)
  end
  remove(ref)
  return { 'undone', pack('<dd', used, ends) }
end

function steps.mark_owed(_, _, _, ref)
  local charge = list.find('c' .. ref)
  if charge then list.mark('O' .. sub(charge, 2)) end
end

-- Reports whether a receipt still binds its id: it has not been refunded, and no sync that may say so is under way.
local function surely_binds(receipt, ref)
  return receipt and unpack('<d', receipt) > 0 and not list.find('F' .. row_of(ref))
end

function steps.owe(_, key, _, ref, record, numbers)
  local size, most, receipt_ends, is_repeat = unpack('<dddd', numbers)
  local receipt = own_receipt(key, ref)
  if is_repeat > 0 and not surely_binds(receipt, ref) then return 'unknown' end
  if record_of(ref) then return 'owed' end
  if list.find('V' .. ref) then return 'unknown' end
  if not list.find('c' .. ref) then return receipt and 'stored' or 'unknown' end
  if owed_bytes() + size > most then return 'full' end
  list.mark('R' .. sub(ref, -16) .. pack('<d', size) .. record)
  add_owed_bytes(size)
  if receipt then save(key, receipt, receipt_ends) end
  return 'owed'
end

function steps.revoke(_, key, _, ref)
  local record = record_of(ref)
  if record then return { 'owed', record } end
  if list.find('c' .. ref) then list.mark('V' .. ref) end
  return { 'void', own_receipt(key, ref) or '' }
end

-- Owed charges may be too many for one sync, so they leave even a fenced row. That spoils the syncs under way.
function steps.unlist_paid(_, _, _, ...)
  for _, ref in ipairs({ ... }) do
    local fence, spoilt = list.find('F' .. row_of(ref)), list.spoilt_fence(row_of(ref))
    if fence and fence ~= spoilt then
      list.add(spoilt)
      list.remove(fence)
    end
    remove(ref)
  end
end

function steps.drop_record(_, key, _, ref, receipt_ends)
  local record = record_of(ref)
  if not record then return end
  if own_receipt(key, ref) then call('PEXPIREAT', key, digits(unpack('<d', receipt_ends) + grace)) end
  add_owed_bytes(-unpack('<d', record, 18))
  list.remove(record)
end

function steps.read(_, _, _, prefix, limit, after)
  return list.page(prefix, limit, after)
end

function steps.count(_, _, _, prefix)
  return digits(list.count(prefix))
end

function steps.owed_bytes()
  return digits((owed_bytes()))
end

function steps.replace(_, _, _, old, new)
  if new ~= '' then list.add(new) end
  if old ~= '' and old ~= new then list.remove(old) end
end

function steps.lead(_, _, _, wanted, now)
  local held = list.find('l')
  if held then
    local holder, ends = unpack('<dd', held, 2)
    if holder ~= unpack('<d', wanted, 2) and ends > unpack('<d', now) then return 'follow' end
  end
  steps.replace(nil, nil, nil, held or '', wanted)
  return 'lead'
end

return steps
