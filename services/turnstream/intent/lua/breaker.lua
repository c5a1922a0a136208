#!lua flags=allow-oom
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local stored = redis.call('HMGET', key, 'until', 'probe')
local shut_until, probing = tonumber(stored[1]), stored[2] == call

local function shut(until_ms, probe)
  redis.call('HSET', key, 'until', until_ms, 'probe', probe)
  return 'open'
end

if action == 'hold' then
  -- The mark of a probe goes, so that its failure cannot shorten the pause.
  return shut(math.max(now + duration, stored[2] == '' and shut_until or 0), '')
end

-- While it is open, only the probe's outcome counts: other calls began before it opened.
if not shut_until or probing then
  if action == 'succeeded' then
    redis.call('DEL', key)
    return 'closed'
  elseif action == 'failed' and redis.call('HINCRBY', key, 'failures', 1) >= 3 then
    return shut(now + duration, '')
  elseif action == 'abandoned' and probing then
    return shut(now, '')
  end
end
if not shut_until then return 'closed' end
if now < shut_until then return 'open' end
-- A probe whose replica dies holds the breaker no longer than the call could have taken.
if action == 'admit' then shut(now + duration, call) end
return 'half_open'
