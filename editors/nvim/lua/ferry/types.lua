---@meta
-- What the language server sends. docs/protocol.md has the meaning of each field.

---@class ferry.Project
---@field root string
---@field revision? integer Higher in a later status of the same server.
---@field done boolean
---@field outdated? string
---@field running boolean
---@field waiting boolean
---@field progress? { step: string, done: integer, total: integer }
---@field ending? { why: string, message?: string, hint?: string }
---@field record? { cases: integer, flaky: integer, weak: integer, coverage: number }
---@field levels ferry.Level[]
---@field refinement? ferry.Level
---@field failing table<string, integer?> By level, how many of its own cases `rust/` fails.
---@field waived table<string, integer?> By level, how many of its cases are waived.
---@field task? { id: integer, level: string, stage: string, agent: string }
---@field proposals ferry.ProposalSummary[]
---@field escalations ferry.Escalation[]
---@field omissions ferry.Omission[]
---@field spend ferry.Spend
---@field estimate { range?: ferry.Spend[] } The least and the most that may be ahead.
---@field undo? string

---@alias ferry.Spend { tokens: integer, usd: number, seconds: number }

---@class ferry.Omission
---@field kind 'waived'|'set-aside'|'left-out'|'not-measured'
---@field summary string
---@field details string[]

---@class ferry.Level
---@field id string
---@field name string
---@field state 'planned'|'reduced'|'translating'|'in-review'|'accepted'
---@field cases integer
---@field passed? integer
---@field c_lines integer
---@field verdict? string
---@field stride? string[] The levels of its stride, lowest first, if there are several.

---@class ferry.Finding
---@field rule string
---@field message string
---@field file? string
---@field line? integer
---@field case? string
---@field detail? string

---@alias ferry.Choice 'accept'|'reject'|'reply'

---@class ferry.Escalation
---@field id integer
---@field level string
---@field question string
---@field happened string
---@field tried string[]
---@field evidence ferry.Finding[]
---@field recommended ferry.Choice
---@field on_accept string
---@field on_reject string
---@field location lsp.Location

---@class ferry.ProposalSummary
---@field level string
---@field name string
---@field proposal string
---@field ready boolean
---@field hunks integer
---@field pending integer
---@field evidence? 'pending'|'measured'|'failed'

---@class ferry.Proposal: ferry.ProposalSummary
---@field files ferry.ProposedFile[]
---@field comments ferry.Comment[]

---@class ferry.Comment
---@field file? string
---@field location? lsp.Location
---@field speaker 'person'|'translator'|'reviewer'|'ferry'
---@field body string
---@field awaiting boolean
---@field thread? integer

---@class ferry.Pair
---@field file string
---@field base string
---@field result string
---@field change 'added'|'removed'|'modified'

---@class ferry.ProposedFile: ferry.Pair
---@field hunks ferry.Hunk[]

---@class ferry.Hunk
---@field id string
---@field path string
---@field old { start: integer, end: integer }
---@field new { start: integer, end: integer }
---@field removed string
---@field added string
---@field kept? boolean
---@field sent_back? boolean
---@field changed_since_review? boolean
---@field rank? integer
---@field group? string In a stride, the level that it belongs to.
---@field item? string
---@field folded? 'kit'|'lock'|'table'|'reformatting'
---@field risks? { kind: string, text: string }[]
---@field evidence? { cases: integer, has_code: boolean, lines_not_run: integer[], c_functions: string[] }

---@class ferry.PlacedHunk: ferry.Hunk
---@field root string
---@field level string
---@field proposal string
---@field side 'base'|'result'
---@field range lsp.Range

---@class ferry.Selection
---@field root string
---@field level string
---@field proposal? string
---@field hunks? string[]
---@field visited? string[]

---@class ferry.Counterpart
---@field range lsp.Range
---@field language 'c'|'rust'
---@field name string
---@field location lsp.Location
---@field is_part boolean

---@class ferry.Case
---@field name string
---@field path string
---@field state 'passing'|'failing'|'untried'|'waived'|'flaky'

---@class ferry.Suspects
---@field root string
---@field case string
---@field basis string
---@field suspects { name: string, text: string, rust?: lsp.Location, c?: lsp.Location }[]
---@field debug string[]

---@class ferry.Activity
---@field root string
---@field task integer
---@field lines string[]

---@class ferry.View
---@field path string
---@field line integer
---@field files? ferry.Pair[]
