#!lua
for _, record in ipairs(records) do
  redis.call('XADD', staging, record[1], unpack(record[2]))
  redis.call('HSETNX', seen, record[3], record[1])
end
redis.call('PEXPIRE', staging, lifetime_ms)
redis.call('PEXPIRE', seen, lifetime_ms)
