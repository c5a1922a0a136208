#!lua flags=no-writes
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local live = {}
for i, replica in ipairs(redis.call('ZRANGEBYSCORE', expiries, '(' .. now, '+inf')) do
  live[i] = redis.call('HGET', reports, replica)
end
return {live, redis.call('HGETALL', leases)}
