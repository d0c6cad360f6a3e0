-- What the server last said of each project. A change fires `User FerryUpdate`.
local text = require('ferry.text')

local M = {}

local ACTIVITY_LINES = 200

---@type table<string, ferry.Project?>
M.projects = {}

---@type table<string, ferry.Activity?>
M.activity = {}

---Why the latest decision did not go on as the person would expect.
---@type table<string, string?>
M.warnings = {}

---@class ferry.Update
---@field root string
---@field review boolean Proposals, or the files that show them, may have changed.

---@param root string
---@param review boolean
local function changed(root, review)
  vim.api.nvim_exec_autocmds('User', {
    pattern = 'FerryUpdate',
    data = { root = root, review = review },
    modeline = false,
  })
  vim.cmd.redrawstatus({ bang = true })
end

---Mentions what newly needs a person, or ends their wait.
---@param old ferry.Project?
---@param new ferry.Project
local function announce(old, new)
  local known = old and old.escalations or {}
  for _, escalation in ipairs(new.escalations) do
    local is_known = vim.iter(known):any(function(other)
      return other.id == escalation.id
    end)
    if not is_known then
      local message = ('%s waits for `:Ferry answer`: %s'):format(
        escalation.level,
        escalation.question
      )
      text.say(message, vim.log.levels.WARN)
    end
  end
  if old and new.done and not old.done then
    text.say(M.done_words(new) .. ': rust/ holds the port, and passes the gates')
  end
  if old and old.done and new.outdated then
    text.say('no longer done: ' .. new.outdated, vim.log.levels.WARN)
  end
end

---@param project ferry.Project
---@param is_news? boolean The server sent it unasked, so more may have changed than it shows.
function M.set_project(project, is_news)
  local old = M.projects[project.root]
  if old and (project.revision or 0) < (old.revision or 0) then
    -- A later status has overtaken this one, which may still have been the news of a change.
    return changed(project.root, is_news == true)
  end
  -- An older `ferry` program sends none of these.
  project.omissions = project.omissions or {}
  project.failing = project.failing or {}
  project.waived = project.waived or {}
  M.projects[project.root] = project
  announce(old, project)
  local same = old
    and vim.deep_equal(
      { old.proposals, old.levels, old.undo },
      { project.proposals, project.levels, project.undo }
    )
  changed(project.root, is_news or not same)
end

---@param news ferry.Activity
function M.add_activity(news)
  local known = M.activity[news.root]
  local lines = vim.list_extend(known and known.task == news.task and known.lines or {}, news.lines)
  news.lines = vim.list_slice(lines, math.max(1, #lines - ACTIVITY_LINES + 1))
  M.activity[news.root] = news
  changed(news.root, false)
end

---@param root string
---@param warning string?
function M.set_warning(root, warning)
  M.warnings[root] = warning
  changed(root, false)
end

---@param root string
function M.forget(root)
  M.projects[root], M.activity[root] = nil, nil
  changed(root, true)
end

---The ladder, and after it the result of `ferry refine`.
---@param project ferry.Project
---@return ferry.Level[]
function M.levels(project)
  return vim.list_extend(vim.list_slice(project.levels), { project.refinement })
end

---The levels of the stride that holds a level, lowest first. A level that goes alone has none.
---@param project ferry.Project?
---@param id string?
---@return string[]
function M.stride(project, id)
  local level = vim.iter(project and project.levels or {}):find(function(it)
    return it.id == id
  end)
  return level and level.stride or {}
end

---The level that has the task and the proposal of `level`: the highest of its stride.
---@param project ferry.Project?
---@param level string
---@return string
function M.head(project, level)
  local stride = M.stride(project, level)
  return stride[#stride] or level
end

---`FL2`, or `FL2 to FL5` for any level of that stride.
---@param project ferry.Project
---@param level string
---@return string
function M.stride_name(project, level)
  local stride = M.stride(project, level)
  return stride[1] and ('%s to %s'):format(stride[1], stride[#stride]) or level
end

---The proposal of a level, or of the stride that holds it.
---@param project ferry.Project
---@param level string?
---@return ferry.ProposalSummary?
function M.proposal(project, level)
  local head = level and M.head(project, level)
  return vim.iter(project.proposals):find(function(proposal)
    return proposal.level == head
  end)
end

---Whether a run is going on, and has something to do.
---@param project ferry.Project
---@return boolean
function M.is_working(project)
  return project.running and not project.waiting
end

---"done", which never stands without the count of what the verdict does not cover.
---@param project ferry.Project
---@return string
function M.done_words(project)
  if #project.omissions == 0 then
    return 'done'
  end
  return 'done, with ' .. text.count(#project.omissions, 'omission')
end

---@param project ferry.Project
---@return integer
function M.accepted(project)
  return #vim.tbl_filter(function(level)
    return level.state == 'accepted'
  end, project.levels)
end

---@param group string
---@param callback fun(update: ferry.Update)
function M.on_update(group, callback)
  vim.api.nvim_create_autocmd('User', {
    pattern = 'FerryUpdate',
    group = vim.api.nvim_create_augroup(group, {}),
    nested = true,
    callback = function(event)
      callback(event.data)
    end,
  })
end

return M
