#!lua flags=no-writes
local notes = {}
for i, name in ipairs(names) do
  notes[i] = {redis.call('ZSCORE', times, name), redis.call('HGET', events, name)}
end
return notes
