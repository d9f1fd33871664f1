-- Pandoc filter for a page of functions.xsl: folds its declarations, and brings in its example.

-- Breaks after commas, for a page that is narrower than the header.
local function fold(declaration)
  local lines = pandoc.List { '' }
  for piece in declaration:gmatch('[^,]+,?') do
    if lines[#lines] ~= '' and #lines[#lines] + #piece > 70 then lines:insert('   ') end
    lines[#lines] = lines[#lines] .. piece
  end
  return table.concat(lines, '\n')
end

-- An example starts with a comment, which becomes the text before it.
local function example(name)
  local path = os.getenv('GSHMEM_SOURCE') .. '/man/examples/' .. name
  local file = io.open(path) or error('a family needs an example: ' .. path)
  local text, code = file:read('a'):match('^/%*(.-)%*/%s*(.-)%s*$')
  code = code:gsub('#include "examples.h"\n+', '')
  text = text:gsub('\n %*', ' '):gsub('@p ([%w_]+)', '*%1*')
  if name ~= 'status.c' and code:find('check%(') then
    text = text .. ' *check* is the example of gshmem_status(3).'
  end
  return { pandoc.read(text, 'commonmark').blocks[1], pandoc.CodeBlock(code) }
end

function CodeBlock(block)
  if block.classes:includes('declaration') then return pandoc.CodeBlock(fold(block.text)) end
  if block.classes:includes('example') then return example(block.text) end
end
