#!lua flags=allow-oom
-- Finishes inbox events, in at most one step for each stream. Lua does not roll back, so every
-- check comes before the first write. log/commit.py describes the fields of a step.
local inbox, dead, attempts, sessions, index, oldest, feed, journal = unpack(KEYS, 1, 8)
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

local types = {}
local function holds(key, expected)
  types[key] = types[key] or redis.call('TYPE', key).ok
  return types[key] == expected or types[key] == 'none'
end

local journalling = redis.call('EXISTS', journal) == 1
if not (holds(dead, 'stream') and holds(attempts, 'hash') and holds(sessions, 'zset')
    and holds(index, 'zset') and holds(oldest, 'zset') and holds(feed, 'stream')) then
  return redis.error_reply('WRONGTYPE a key of this partition was overwritten')
end

local function data_of(entry)
  local fields, data = entry[2], ''
  for i = 1, #fields, 2 do
    if fields[i] == 'data' then data = fields[i + 1] end
  end
  return data
end

-- Ids can be reused after Redis loses writes, so the bytes must match too.
local function still_waits(event)
  local entry = redis.call('XRANGE', inbox, event.id, event.id)[1]
  event.data = entry and data_of(entry)
  return entry and redis.sha1hex(event.data) == event.sha
end

local function any_repeated(step)
  local digests = {}
  for i, event in ipairs(step.events) do digests[i] = event.digest end
  for _, first in ipairs(redis.call('HMGET', KEYS[step.key + 2], unpack(digests))) do
    if first then return true end
  end
  return false
end

local function judge(step)
  for _, event in ipairs(step.events) do
    if not still_waits(event) then return 'gone' end
  end
  if step.deadline and now > step.deadline then return 'expired' end
  if step.reason then return 'dead' end
  if not step.key then return 'dropped' end

  local head = redis.pcall('HGET', KEYS[step.key + 1], service)
  local first = redis.pcall('HGET', KEYS[step.key + 2], step.events[1].digest)
  local summary = step.session and redis.pcall('GET', KEYS[step.key + 3])
  local sound = holds(KEYS[step.key], 'stream') and type(head) ~= 'table'
    and type(first) ~= 'table' and type(summary) ~= 'table'
  for _, count in ipairs(step.counts) do sound = sound and holds(KEYS[count[1]], 'hash') end
  if not sound then return 'broken' end
  if (head or '') ~= step.head then return 'refused' end
  if step.events[2] and any_repeated(step) then return 'split' end
  step.first = first
  if first then return 'repeated' end
  if step.session and (summary or '') ~= step.session[2] then return 'outdated' end
  return 'appended'
end

-- A record has its feed entry's id, which is how an erase finds that entry.
local function add_record(step, event, place)
  local stream, record = KEYS[step.key], event.records[place]
  local shown = {'session_id', step.session and step.session[1] or '', 'service', service, 'data', record}
  if event.notice and place == #event.records then shown[7], shown[8] = unpack(event.notice) end
  local id = redis.call('XADD', feed, '*', unpack(shown))
  local kept = {'service', service, 'token', token, 'data', record}
  if event.own_counts then kept[7], kept[8] = 'counts', event.own_counts[place] end
  if type(redis.pcall('XADD', stream, id, unpack(kept))) ~= 'table' then return id end
  -- Its stream was copied from where the clock ran ahead.
  table.insert(kept, 'feed')
  table.insert(kept, id)
  return redis.call('XADD', stream, '*', unpack(kept))
end

local function summarise(step)
  redis.call('SET', KEYS[step.key + 3], step.session[3])
  redis.call('ZADD', sessions, step.session[4], step.session[1])
  if step.unindex[1] then redis.call('ZREM', index, unpack(step.unindex)) end
  local scored = {}
  for i, member in ipairs(step.index) do scored[2 * i - 1], scored[2 * i] = '0', member end
  if scored[1] then redis.call('ZADD', index, unpack(scored)) end
end

local function count(key, field, by)
  if redis.call('HINCRBY', key, field, by) == 0 then redis.call('HDEL', key, field) end
  if journalling then redis.call('HINCRBY', journal, key .. '\n' .. field, by) end
end

local function append(step)
  local stream, heads, seen = KEYS[step.key], KEYS[step.key + 1], KEYS[step.key + 2]
  local id
  local applied = {}
  for i, event in ipairs(step.events) do
    applied[2 * i - 1] = event.digest
    for place = 1, #event.records do
      id = add_record(step, event, place)
      applied[2 * i] = applied[2 * i] or id
    end
    local attachment = event.attachment
    if attachment then redis.call('SET', KEYS[attachment[1]], attachment[2], 'PX', attachment[3]) end
  end
  step.first = applied[2]
  if journalling and not step.lifetime then
    redis.call('HSETNX', journal, stream, step.first .. ' ' .. (step.session and step.session[2] or ''))
  end
  local head = id .. ' ' .. token .. ' ' .. redis.call('XLEN', stream)
  redis.call('HSET', heads, service, head)
  redis.call('HSET', seen, unpack(applied))
  redis.call('PEXPIRE', seen, step.lifetime or remember_ms)
  if step.lifetime then
    redis.call('PEXPIRE', stream, step.lifetime)
    redis.call('PEXPIRE', heads, step.lifetime)
  end
  if step.oldest then redis.call('ZADD', oldest, 'LT', unpack(step.oldest)) end
  if step.session then summarise(step) end
  for _, move in ipairs(step.counts) do count(KEYS[move[1]], move[2], move[3]) end
  return head
end

-- `step.reply` is a JSON object; the first record joins it here, where its id is known.
local function reply_for(step, verdict)
  local record = verdict == 'appended' and step.events[1].records[1]
  if verdict == 'repeated' then
    local entry = redis.call('XRANGE', KEYS[step.key], step.first, step.first)[1]
    record = entry and data_of(entry)
  end
  if not record then return step.reply end
  return '{"id":"' .. step.first .. '","record":' .. record .. ',' .. string.sub(step.reply, 2)
end

local finishes = {appended = true, repeated = true, dropped = true, expired = true, dead = true}
local verdicts, replies = {}, {}
for i, step in ipairs(steps) do verdicts[i] = judge(step) end
local counting = types[attempts] == 'hash'

for i, step in ipairs(steps) do
  local verdict = verdicts[i]
  if finishes[verdict] then
    if verdict == 'appended' then
      verdicts[i] = verdict .. ':' .. append(step)
    elseif verdict == 'dead' then
      redis.call('XADD', dead, 'MINID', now - dead_ms, '*', 'data', step.events[1].data, 'reason', step.reason)
      redis.call('PEXPIRE', dead, dead_ms)
    end
    local ids = {}
    for place, event in ipairs(step.events) do ids[place] = event.id end
    redis.call('XDEL', inbox, unpack(ids))
    if counting then redis.call('HDEL', attempts, unpack(ids)) end
    if step.channel and verdict ~= 'expired' then
      replies[#replies + 1] = {step.channel, reply_for(step, verdict)}
    end
  end
end

for _, reply in ipairs(replies) do redis.pcall('PUBLISH', reply[1], reply[2]) end
return verdicts
