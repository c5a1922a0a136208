#!lua
if expected ~= '*' and (redis.call('HGET', versions, name) or '') ~= expected then return 0 end
if version == '' then
  redis.call('HDEL', versions, name)
  redis.call('HDEL', documents, name)
else
  redis.call('HSET', versions, name, version)
  redis.call('HSET', documents, name, data)
end
return 1
