-- Runs a batch of calls in order. Each call decides all of its counters, then writes all or none.
-- encode.go describes the arguments and the reply.

local ALGORITHMS = { 'window', 'sliding', 'token_bucket', 'leaky_bucket', 'warmup', 'uncounted' }

-- The kinds of note in the reply, and what a guard does with the pending list.
local CONFLICT, FAILED, STEP_REPLY, OWED = 0, 1, 2, 3
local LIST_RECEIPT, SEAL_RECEIPT = 2, 3

local keys, strings, data, rules, rules_text, reply, outcomes
local list -- nil until a call needs the pending list
local cursor, done -- where the next call starts, and the number of the call in hand
local blocked -- for each shadow policy, the number of the last call that it would refuse

local function pending_list()
  if not list then
    list = need('list')
    list.open(keys[1])
  end
  return list
end

local function note(kind, value)
  local size = #reply
  reply[size + 1], reply[size + 2], reply[size + 3] = done, kind, value
end

-- Ends the call in hand with a note in place of outcomes.
local function stop(kind, value)
  outcomes[done] = ''
  note(kind, value)
end

local function read_rules(text)
  local count, position
  grace, count, position = unpack('<dd', text)
  for index = 1, count do
    local number, verb, limit, per, size, max_wait, shadow, distinct, dry, partial, tracked, detailed, listed, after =
      unpack('<ddddddddddddd', text, position)
    local base = need(ALGORITHMS[number])
    position, rules[index] = after, {
      verb = verb, limit = limit, per = per, size = size, max_wait = max_wait, shadow = shadow > 0 and shadow,
      base = base, algorithm = distinct > 0 and need('distinct') or base,
      dry = dry > 0, partial = partial > 0, tracked = tracked > 0, detailed = detailed > 0, listed = listed > 0,
      plain = verb == 0 and shadow + partial + tracked + detailed + listed == 0,
    }
  end
end

-- Checks an item and, by recursion, the `left` - 1 after it. The verdict is known at the last item,
-- and the writes happen on the way back. Returns the outcomes, whether all agreed, and the amount
-- granted to a partial request.
local function decide(now, k, left, allowed, granted, index, amount, position)
  local rule, key = rules[index], keys[k]
  local member, stamp, era, at, marker, listed, shadow, partial, applied, rest
  if not rule.plain then
    if rule.detailed then member, stamp, era, at, position = unpack('<dddd', data, position) end
    if rule.listed then listed, position = unpack('<d', data, position) end
    if rule.tracked then marker, k = keys[k + 1], k + 1 end
    shadow, partial, applied = rule.shadow, rule.partial, rule.verb ~= 0
  end

  local algorithm, retry, wait, used, ends, state = rule.algorithm, NEVER, 0
  if not applied then
    used, ends, state = algorithm.open(key, rule, now)
    if rule.limit > 0 then
      retry, wait = algorithm.check(rule, now, amount, used, ends, state, member)
      if partial and retry ~= 0 then
        amount = need('largest')(rule, now, amount, used, ends, state)
        retry, wait = algorithm.check(rule, now, amount, used, ends, state)
      end
    end
    if retry ~= 0 then
      if shadow then blocked[shadow] = done else allowed = false end
    elseif partial and not shadow and amount < granted then
      granted = amount
    end
  end

  if left > 1 then rest, allowed, granted = decide(now, k + 1, left - 1, allowed, granted, unpack('<dd', data, position)) end

  local packed
  if applied then
    packed, amount, stamp =
      need('apply')(key, marker, rule, now, amount, member, stamp or 0, era, at, member and strings[member])
  else
    stamp, era = 0, 0
    if not allowed or shadow and blocked[shadow] == done then
      amount = 0
    elseif partial and granted < amount then
      amount = granted
      retry, wait = algorithm.check(rule, now, amount, used, ends, state)
    end
    if amount > 0 and not rule.dry then
      if marker then era = tonumber(call('GET', marker) or '0') end
      used, ends, stamp = algorithm.charge(key, rule, now, amount, used, ends, state, member)
    end
    packed = outcome(used, ends, amount, stamp, era, retry, wait)
  end
  if listed then
    if pending_list().is_owed(strings[listed]) then note(OWED, '') end
    if allowed and not rule.dry then list.add_charge(strings[listed], amount, stamp) end
  end
  return rest and packed .. rest or packed, allowed, granted
end

-- Runs a call that a receipt guards, or notes the receipt that stands in its way.
local function guarded(now, k, count, text, expires, position)
  local key, expected, stored = keys[k], strings[text], call('GET', keys[k])
  local listing, start = unpack('<d', data, position)
  local member = listing > 0 and strings[text + 2]
  if member and pending_list().is_owed(member) then note(OWED, '') end
  if expected == '' then
    if stored and unpack('<d', stored) > now then
      -- The counters of a shared call may lie in other slots, where nobody has looked for owed charges.
      if member and list.share(member, stored) then note(OWED, '') end
      return stop(CONFLICT, stored)
    end
  elseif expected ~= '*' and stored ~= expected then
    return stop(CONFLICT, stored or '')
  end
  if listing == SEAL_RECEIPT and not list.stands(member) then return stop(FAILED, 'VOIDED') end

  local packed, allowed = '', true
  if count > 0 then packed, allowed = decide(now, k + 1, count, true, MOST, unpack('<dd', data, start)) end
  if allowed and expires > 0 then save(key, strings[text + 1] .. packed, expires) end
  if allowed and listing == LIST_RECEIPT then list.add_charge(member, 0, 0) end
  outcomes[done] = packed
end

-- Runs a step on the pending list. Its module, its name and its arguments stand in ARGV from `first` on.
local function step(now, k, index, first, position)
  local last = unpack('<d', data, position)
  local run_step = need(strings[first])[strings[first + 1]]
  pending_list().flush()
  stop(STEP_REPLY, run_step(now, keys[k], rules[index], spread(strings, first + 2, last)) or '')
end

local function run_calls()
  local text, results, size = data, outcomes, #data
  while cursor <= size do
    local now, k, count, after, first, second, position = unpack('<dddddd', text, cursor)
    cursor, done = after, done + 1
    if count < 0 then
      step(now, k, first, second, position)
    elseif k < 0 then
      guarded(now, -k, count, first, second, position)
    else
      results[done] = decide(now, k, count, true, MOST, first, second, position)
    end
  end
end

local function run(KEYS, ARGV)
  keys, strings, data, reply, outcomes, blocked, cursor, done = KEYS, ARGV, ARGV[2], { '' }, {}, {}, 1, 0
  list = nil
  if ARGV[1] ~= rules_text then -- an interpreter that lives on need not read the same rules again
    rules_text, rules = ARGV[1], {}
    read_rules(rules_text)
  end
  repeat -- one call's error, such as a full Redis, does not fail the others
    local ok, problem = pcall(run_calls)
    if not ok then stop(FAILED, type(problem) == 'table' and problem.err or tostring(problem)) end
  until ok
  if list then list.flush() end
  reply[1] = table.concat(outcomes)
  return reply
end
