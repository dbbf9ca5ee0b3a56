-- Asks the bayesift daemon about each message, and turns its verdict into a symbol.
--
-- It speaks the milter protocol, as Postfix would, because that also carries the recipients, the
-- queue id and the client's login. The daemon notes a logged-in client's mail as sent.

if confighelp then return end

local logger = require 'rspamd_logger'
local lua_mime = require 'lua_mime'
local tcp = require 'rspamd_tcp'
local util = require 'rspamd_util'

local settings = rspamd_config:get_all_opt('bayesift')

local SERVER = 'rspamd.bayesift' -- the name to list in bayesift's trusted_servers
local MOST_BYTES = 31 * 1024 * 1024 -- of a body; the daemon reads no more than 32 MiB in all
local SYMBOLS = {
  -- These two weigh as much as rspamd's own BAYES_SPAM and BAYES_HAM.
  BAYESIFT_SPAM = { 5.1, 'bayesift finds it to be spam' },
  BAYESIFT_HAM = { -3.0, 'bayesift finds it to be good mail' },
  BAYESIFT_UNSURE = { 0.0, 'bayesift is unsure' },
  BAYESIFT_BLOCKED = { 8.0, "The sender is on the recipient's block list" },
  BAYESIFT_ALLOWED = { -8.0, "The sender is on the recipient's allow list" },
}
local LISTS = { blocked = 'BAYESIFT_BLOCKED', allowed = 'BAYESIFT_ALLOWED' }
local BY_PROBABILITY = { score = true, past = true, forged = true }

-- What rspamd's own checks found

local function result_of(task, symbols)
  for symbol, result in pairs(symbols) do
    if task:has_symbol(symbol) then return result end
  end
  return 'none'
end

-- The sender chooses these names, so none may bring text of its own into the header.
local function plain_domain(name)
  return name and name:match('^[%w._\128-\255-]+$') or 'invalid'
end

local function domain_of(task, kind)
  local from = task:get_from({ kind, 'orig' })
  return plain_domain(from and from[1] and from[1].domain)
end

-- Every method gets a result, because bayesift believes only the topmost result of each.
-- So a copy of this header that came with the message counts for nothing.
local function authentication_results(task)
  local dmarc = result_of(task, {
    DMARC_POLICY_ALLOW = 'pass',
    DMARC_POLICY_REJECT = 'fail',
    DMARC_POLICY_QUARANTINE = 'fail',
    DMARC_POLICY_SOFTFAIL = 'fail',
  })
  local spf = result_of(task, { R_SPF_ALLOW = 'pass', R_SPF_FAIL = 'fail' })
  local results = {
    SERVER,
    ('dmarc=%s header.from=%s'):format(dmarc, domain_of(task, 'mime')),
    ('spf=%s smtp.mailfrom=%s'):format(spf, domain_of(task, 'smtp')),
    'arc=' .. result_of(task, { ARC_ALLOW = 'pass' }),
  }
  local signatures = task:get_dkim_results() or {}
  for _, signature in ipairs(signatures) do
    local result = ({ allow = 'pass', reject = 'fail' })[signature.result] or 'neutral'
    table.insert(results, ('dkim=%s header.d=%s'):format(result, plain_domain(signature.domain)))
  end
  if #signatures == 0 then table.insert(results, 'dkim=none') end
  return table.concat(results, ';\n ')
end

-- The milter protocol: a packet is its length, a command letter, and strings that end in a zero.

local function request(task, results)
  local packets = {}
  local function send(command, data)
    table.insert(packets, util.pack('>I4', #command + #data) .. command .. data)
  end
  local function say(command, ...)
    send(command, table.concat({ ... }, '\0') .. '\0')
  end
  local function told(name)
    return tostring(task:get_request_header(name) or '')
  end

  -- Version 6, with the right to add headers, and with no reply to most commands.
  send('O', util.pack('>I4I4I4', 6, 0x01, 0x1FFFFF))
  say('DC', 'j', told('MTA-Name'), 'tls_version', told('TLS-Version'))
  local ip = task:get_from_ip()
  if ip and ip:is_valid() then
    local place = ip:get_version() .. util.pack('>I2', ip:get_port()) .. ip:to_string()
    say('C', task:get_hostname() or 'unknown', place)
  end
  say('H', task:get_helo() or '')
  say('DM', 'auth_authen', task:get_user() or '', 'i', task:get_queue_id() or '')
  local from = task:get_from({ 'smtp', 'orig' })
  say('M', '<' .. (from and from[1] and from[1].addr or '') .. '>')
  for _, recipient in ipairs(task:get_recipients({ 'smtp', 'orig' }) or {}) do
    say('R', '<' .. recipient.addr .. '>')
  end
  -- The message's own headers follow ours in the same packet, exactly as they came.
  local headers = tostring(task:get_raw_headers()):gsub('[\r\n]+$', '')
  say('L', 'Authentication-Results', results .. '\n' .. headers)
  send('B', tostring(task:get_rawbody() or ''):sub(1, MOST_BYTES))
  send('E', '')
  send('Q', '')
  return table.concat(packets)
end

local function add_symbol(task, verdict)
  local label, probability = verdict:match('^(%a+); probability=([%d.]+)')
  local rule = verdict:match('; rule=(%a+)') or 'score'
  if rule == 'untrained' then return end
  -- The weight follows the probability on the same curve as rspamd's own classifier.
  local share = BY_PROBABILITY[rule] and (2 * tonumber(probability) - 1) ^ 8 or 1
  task:insert_result(LISTS[rule] or 'BAYESIFT_' .. label:upper(), share, probability, rule)
end

local function add_header(task, name, value)
  lua_mime.modify_headers(task, { add = { [name] = { value = value, order = 0 } } })
end

-- Mail from the `sendmail` command appears to come from port 0 of the loopback address.
local function is_from_this_machine(ip)
  local address = ip and ip:is_valid() and ip:get_port() == 0 and ip:to_string()
  return address == '127.0.0.1' or address == '::1'
end

local function check(task)
  lua_mime.modify_headers(task, { remove = { ['X-Bayesift'] = 0 } })
  local results = authentication_results(task)
  if not task:get_user() then
    if is_from_this_machine(task:get_from_ip()) then return end
    -- With this header in the stored message, later learning knows what passed.
    add_header(task, 'Authentication-Results', results)
  end

  local replies = ''
  local function on_reply(failure, data, connection)
    if failure then
      -- Sent mail gets no verdict, and the daemon just hangs up when it has read it.
      if not task:get_user() then logger.errx(task, 'no verdict from bayesift: %s', failure) end
      return
    end
    replies = replies .. tostring(data)
    local verdict = replies:match('X%-Bayesift%z(%Z+)%z')
    if verdict then
      add_header(task, 'X-Bayesift', verdict)
      add_symbol(task, verdict)
    elseif replies:find('y550 ', 1, true) then -- it is above the daemon's reject_above
      task:insert_result('BAYESIFT_SPAM', 1)
    else
      connection:add_read(on_reply)
    end
  end
  tcp.request({
    task = task,
    host = settings.host,
    port = settings.port,
    timeout = settings.timeout,
    data = request(task, results),
    callback = on_reply,
  })
end

local id = rspamd_config:register_symbol({
  name = 'BAYESIFT_CHECK',
  type = 'callback',
  flags = 'fine,empty', -- also for mail that has many points already, or no text
  callback = check,
})
for name, symbol in pairs(SYMBOLS) do
  rspamd_config:register_symbol({
    name = name,
    type = 'virtual',
    parent = id,
    group = 'statistics',
    score = symbol[1],
    description = symbol[2],
  })
end
for _, earlier in ipairs({ 'SPF_CHECK', 'DKIM_CHECK', 'DMARC_CHECK', 'ARC_CHECK' }) do
  rspamd_config:register_dependency('BAYESIFT_CHECK', earlier)
end

-- Two Bayes filters would count the same words twice. Where bayesift is silent, rspamd's counts.
rspamd_config:add_composite('BAYESIFT_REPLACES_BAYES', '(BAYES_SPAM | BAYES_HAM) & ' ..
  '(-BAYESIFT_SPAM | -BAYESIFT_HAM | -BAYESIFT_UNSURE | -BAYESIFT_BLOCKED | -BAYESIFT_ALLOWED)')
