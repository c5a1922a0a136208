#!lua flags=allow-oom
redis.call('ZADD', times, 'GT', time, name)
redis.call('HSET', events, name, digests)
for _, oldest in ipairs(redis.call('ZRANGE', times, 0, -most - 1)) do
  redis.call('ZREM', times, oldest)
  redis.call('HDEL', events, oldest)
end
