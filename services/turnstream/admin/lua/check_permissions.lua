#!lua flags=no-writes,allow-stale
local verdicts = {}
for i, call in ipairs(calls) do
  local words = {}
  for word in string.gmatch(call, '%S+') do words[#words + 1] = word end
  verdicts[i] = redis.acl_check_cmd(unpack(words)) and 1 or 0
end
return verdicts
