#!lua
-- Adds a page to a stream that is not yet visible. KEYS: staging, its seen hash.
-- ARGV: how long both may lie unfinished, then MessagePack: {id, fields, digest} each.
for _, record in ipairs(cmsgpack.unpack(ARGV[2])) do
  redis.call('XADD', KEYS[1], record[1], unpack(record[2]))
  redis.call('HSETNX', KEYS[2], record[3], record[1])
end
redis.call('PEXPIRE', KEYS[1], ARGV[1])
redis.call('PEXPIRE', KEYS[2], ARGV[1])
