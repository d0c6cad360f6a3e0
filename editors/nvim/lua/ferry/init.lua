-- What a configuration may call. Neither function starts the server or waits for it.
local M = {}

---What the server last said of the current buffer's project.
---@return ferry.Project?
function M.status()
  local state = package.loaded['ferry.state']
  return state and state.projects[vim.b.ferry_root]
end

---A few words for a statusline, or none outside a project.
---@return string
function M.statusline()
  local project = M.status()
  if not project then
    return ''
  elseif project.done then
    return 'Ferry ✓ ' .. require('ferry.state').done_words(project)
  end
  local count = require('ferry.text').count
  local accepted = require('ferry.state').accepted(project)
  local parts =
    { #project.levels > 0 and ('Ferry %d/%d'):format(accepted, #project.levels) or 'Ferry' }
  if project.running and project.task then
    local levels = require('ferry.state').stride_name(project, project.task.level)
    table.insert(parts, ('%s %s'):format(levels, project.task.stage))
  elseif require('ferry.state').is_working(project) then
    table.insert(parts, 'running')
  elseif project.ending and project.ending.why == 'failed' then
    table.insert(parts, 'failed')
  end
  if project.outdated then
    -- The reason stays out: it names files, and some statuslines evaluate a `%` in what they show.
    table.insert(parts, 'outdated')
  end
  if #project.proposals > 0 then
    table.insert(parts, ('%d to review'):format(#project.proposals))
  end
  if #project.escalations > 0 then
    table.insert(parts, count(#project.escalations, 'escalation'))
  end
  if project.spend.usd > 0 then
    table.insert(parts, ('$%.2f'):format(project.spend.usd))
  end
  return table.concat(parts, ' · ')
end

return M
