#!lua flags=no-writes
-- KEYS: versions, documents. ARGV: name.
return {redis.call('HGET', KEYS[1], ARGV[1]), redis.call('HGET', KEYS[2], ARGV[1])}
