-- Pandoc filter for every page: the conventions of manual pages, where Pandoc's own differ.
local function roff(text) return pandoc.RawBlock('man', text) end

-- Text that a reader can copy: groff would otherwise curl the quotes and shorten the hyphens.
local function literal(text)
  local escapes = { ['\\'] = '\\e', ['-'] = '\\-', ["'"] = '\\(aq', ['^'] = '\\(ha', ['~'] = '\\(ti' }
  return (text:gsub("[\\'^~-]", escapes))
end

local function code_block(block)
  return roff('.EX' .. ('\n' .. literal(block.text)):gsub('\n%.', '\n\\&.') .. '\n.EE')
end

local function literal_word(word)
  return pandoc.RawInline('man', (word:find('^%.') and '\\&' or '') .. literal(word))
end

local inlines = {
  Code = function(code)
    local words = pandoc.List()
    for word in code.text:gmatch('%S+') do
      if #words > 0 then words:insert(pandoc.Space()) end
      words:insert(literal_word(word))
    end
    return pandoc.Strong(words)
  end,
  Str = function(word)
    local before, page, after = word.text:match('^(%(?)(gshmem[%w_.-]*)(%(%d%).*)$')
    if page then return { pandoc.Str(before), pandoc.Strong(literal_word(page)), pandoc.Str(after) } end
    if word.text:find('-', 1, true) then return literal_word(word.text) end
  end,
  LineBreak = function() return pandoc.RawInline('man', '\n.br\n') end,
}

local lists = {
  DefinitionList = function(list)
    local blocks = pandoc.List()
    for _, item in ipairs(list.content) do
      blocks:extend { roff('.TP 16'), pandoc.Plain(item[1]), table.unpack(item[2][1]) }
    end
    return blocks
  end,
  Div = function(div)
    if not div.classes:includes('compact') or #div.content < 3 then return div.content end
    div.content:insert(3, roff('.PD 0'))
    return div.content .. { roff('.PD') }
  end,
}

-- A paragraph macro must not come straight after a heading or at the start of an indented block.
local function space(blocks, is_first)
  local spaced = pandoc.List()
  for _, block in ipairs(blocks) do
    if block.t == 'CodeBlock' then
      if not is_first then spaced:insert(roff('.PP')) end
      spaced:insert(code_block(block))
    elseif block.t == 'BlockQuote' then
      spaced:insert(roff('.RS 4'))
      spaced:extend(space(block.content, true) .. { roff('.RE') })
    else
      spaced:insert(is_first and block.t == 'Para' and pandoc.Plain(block.content) or block)
    end
    is_first = block.t == 'Header'
  end
  return spaced
end

return {
  inlines,
  lists,
  { Pandoc = function(document) return pandoc.Pandoc(space(document.blocks), document.meta) end },
  { CodeBlock = code_block }, -- those in lists
}
