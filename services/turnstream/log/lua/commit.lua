#!lua flags=allow-oom
-- Finishes inbox events, at most one for each stream. Lua does not roll back, so every check
-- comes before the first write. log/commit.py describes the fields of a step.
local inbox, dead, attempts, sessions, paused = KEYS[1], KEYS[2], KEYS[3], KEYS[4], KEYS[5]
local service, remember_ms, dead_ms = ARGV[1], ARGV[2], tonumber(ARGV[3])
local steps, token = cmsgpack.unpack(ARGV[4]), ARGV[5]
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

if redis.call('EXISTS', paused) == 1 then
  return redis.error_reply('PAUSED a rebuild holds this partition')
end

local types = {}
local function holds(key, expected)
  types[key] = types[key] or redis.call('TYPE', key).ok
  return types[key] == expected or types[key] == 'none'
end

if not (holds(dead, 'stream') and holds(attempts, 'hash') and holds(sessions, 'zset')) then
  return redis.error_reply('WRONGTYPE a key of this partition was overwritten')
end

local function data_of(entry)
  local fields, data = entry[2], ''
  for i = 1, #fields, 2 do
    if fields[i] == 'data' then data = fields[i + 1] end
  end
  return data
end

local function judge(step)
  -- Ids can be reused after Redis loses writes, so the bytes must match too.
  local entry = redis.call('XRANGE', inbox, step.id, step.id)[1]
  if not entry then return 'gone' end
  step.data = data_of(entry)
  if redis.sha1hex(step.data) ~= step.sha then return 'gone' end
  if step.deadline and now > step.deadline then return 'expired' end
  if step.reason then return 'dead' end
  if not step.records then return 'dropped' end

  local head = redis.pcall('HGET', KEYS[step.key + 1], service)
  local first = redis.pcall('HGET', KEYS[step.key + 2], step.digest)
  local sound = holds(KEYS[step.key], 'stream') and type(head) ~= 'table' and type(first) ~= 'table'
  for _, count in ipairs(step.counts) do sound = sound and holds(KEYS[count[1]], 'hash') end
  if not sound then return 'broken' end
  if (head or '') ~= step.head then return 'refused' end
  step.first = first
  if first then return 'repeated' end
  return 'appended'
end

local function append(step)
  local stream, heads, seen = KEYS[step.key], KEYS[step.key + 1], KEYS[step.key + 2]
  local id
  for _, record in ipairs(step.records) do
    id = redis.call('XADD', stream, '*', 'service', service, 'token', token, 'data', record)
    step.first = step.first or id
  end
  local head = id .. ' ' .. token .. ' ' .. redis.call('XLEN', stream)
  redis.call('HSET', heads, service, head)
  redis.call('HSET', seen, step.digest, step.first)
  redis.call('PEXPIRE', seen, step.lifetime or remember_ms)
  if step.lifetime then
    redis.call('PEXPIRE', stream, step.lifetime)
    redis.call('PEXPIRE', heads, step.lifetime)
  end
  if step.listed then redis.call('ZADD', sessions, string.match(id, '%d+'), step.listed) end
  for _, count in ipairs(step.counts) do
    if redis.call('HINCRBY', KEYS[count[1]], count[2], count[3]) == 0 then
      redis.call('HDEL', KEYS[count[1]], count[2])
    end
  end
  return head
end

-- `step.reply` is a JSON object; the first record joins it here, where its id is known.
local function reply_for(step, verdict)
  local record = verdict == 'appended' and step.records[1]
  if verdict == 'repeated' then
    local entry = redis.call('XRANGE', KEYS[step.key], step.first, step.first)[1]
    record = entry and data_of(entry)
  end
  if not record then return step.reply end
  return '{"id":"' .. step.first .. '","record":' .. record .. ',' .. string.sub(step.reply, 2)
end

local verdicts, replies = {}, {}
for i, step in ipairs(steps) do verdicts[i] = judge(step) end
local counting = types[attempts] == 'hash'

for i, step in ipairs(steps) do
  local verdict = verdicts[i]
  if verdict ~= 'gone' and verdict ~= 'refused' and verdict ~= 'broken' then
    if verdict == 'appended' then
      verdicts[i] = verdict .. ':' .. append(step)
    elseif verdict == 'dead' then
      redis.call('XADD', dead, 'MINID', now - dead_ms, '*', 'data', step.data, 'reason', step.reason)
      redis.call('PEXPIRE', dead, dead_ms)
    end
    redis.call('XDEL', inbox, step.id)
    if counting then redis.call('HDEL', attempts, step.id) end
    if step.channel and verdict ~= 'expired' then
      replies[#replies + 1] = {step.channel, reply_for(step, verdict)}
    end
  end
end

for _, reply in ipairs(replies) do redis.pcall('PUBLISH', reply[1], reply[2]) end
return verdicts
