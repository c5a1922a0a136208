#!lua flags=no-writes
-- KEYS: feed, the id of its last trimmed entry. ARGV: start, count.
return {
  redis.call('GET', KEYS[2]) or '0-0',
  redis.call('XRANGE', KEYS[1], ARGV[1], '+', 'COUNT', ARGV[2]),
}
