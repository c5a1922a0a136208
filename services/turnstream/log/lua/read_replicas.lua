#!lua flags=no-writes
-- KEYS: expiries, reports, leases. Returns the live replicas' reports, and the leases.
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local live = {}
for i, replica in ipairs(redis.call('ZRANGEBYSCORE', KEYS[1], '(' .. now, '+inf')) do
  live[i] = redis.call('HGET', KEYS[2], replica)
end
return {live, redis.call('HGETALL', KEYS[3])}
