#!lua flags=no-writes
return {redis.call('HGET', versions, name), redis.call('HGET', documents, name)}
