-- Pandoc filter that makes a page of docs/ a manual page, so that both readers get one text.
-- GSHMEM_CONCEPTS lists all such pages, as FILE:PAGE.
local page_of = {}
for file, page in os.getenv('GSHMEM_CONCEPTS'):gmatch('(%S+):(%S+)') do page_of[file] = page end
local references = pandoc.List { 'gshmem(7)' }

-- A link becomes its words, and a manual page or a file of the documentation.
function Link(link)
  local file, words = link.target:gsub('#.*', ''), pandoc.utils.stringify(link.content)
  if file == '' then return link.content end
  local place = page_of[file] and page_of[file] .. '(7)' or file:find('/') and file or 'docs/' .. file
  if page_of[file] and not references:includes(place) then references:insert(place) end
  if words == place or words:find('%.md$') then return pandoc.Str(place) end
  return link.content .. { pandoc.Space(), pandoc.Str('(' .. place .. ')') }
end

-- The cells are too long for columns. So the first is a tag, and the others follow under it.
function Table(element)
  local grid = pandoc.utils.to_simple_table(element)
  local function text(cell) return pandoc.utils.blocks_to_inlines(cell) end
  local labelled = #grid.headers > 2
  local items = pandoc.List()
  if not labelled then
    items:insert { pandoc.Emph(text(grid.headers[1])), pandoc.Plain { pandoc.Emph(text(grid.headers[2])) } }
  end
  for _, row in ipairs(grid.rows) do
    local body = pandoc.List()
    for column = 2, #row do
      if #text(row[column]) > 0 then
        if #body > 0 then body:insert(pandoc.LineBreak()) end
        if labelled then
          body:extend { pandoc.Emph(text(grid.headers[column]) .. { pandoc.Str(':') }), pandoc.Space() }
        end
        body:extend(text(row[column]))
      end
    end
    items:insert { text(row[1]), pandoc.Plain(body) }
  end
  local blocks = pandoc.List()
  for _, item in ipairs(items) do blocks:extend { pandoc.Para(item[1]), pandoc.BlockQuote(item[2]) } end
  return blocks
end

function Header(header)
  local text = pandoc.utils.stringify(header.content)
  if header.level > 2 then return pandoc.Header(2, text) end
  if header.level == 2 then return pandoc.Header(1, text:upper()) end
  local name = page_of[PANDOC_STATE.input_files[1]:match('[^/]*$')]
  return { pandoc.Header(1, 'NAME'), pandoc.Para(name .. ' - ' .. text), pandoc.Header(1, 'DESCRIPTION') }
end

function Pandoc(document)
  document.blocks:extend { pandoc.Header(1, 'SEE ALSO'), pandoc.Para(table.concat(references, ', ')) }
  return document
end
