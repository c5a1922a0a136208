#!lua flags=no-writes,allow-stale
-- ARGV: calls, each one string of words. Returns 1 for each that this user may make, else 0.
local verdicts = {}
for i, call in ipairs(ARGV) do
  local words = {}
  for word in string.gmatch(call, '%S+') do words[#words + 1] = word end
  verdicts[i] = redis.acl_check_cmd(unpack(words)) and 1 or 0
end
return verdicts
