-- A steady load for wrk over so many routes: wrk -s routes.lua URL -- ROUTES DELAY_MS
local routes, delay_ms, sent = 1, 0, 0

function init(arguments)
  routes, delay_ms = tonumber(arguments[1]), tonumber(arguments[2])
end

function delay()
  return delay_ms
end

local function word(number)
  return ({ "users", "orders", "items", "carts", "teams", "posts", "tags", "files", "jobs", "notes" })[number % 10 + 1]
end

function request()
  if routes == 0 then
    return wrk.format("GET", "/basket")
  end
  sent = sent + 1
  local route = sent % routes
  return wrk.format("GET", "/" .. word(route) .. "/" .. sent .. "/" .. word(math.floor(route / 10))
    .. "/" .. word(math.floor(route / 100)) .. "?page=" .. sent)
end
