#!lua flags=no-writes
return {redis.call('GET', trimmed) or '0-0', redis.call('XRANGE', feed, start, '+', 'COUNT', count)}
