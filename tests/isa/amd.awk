# Reads clang's assembly for the AMD GPU `target`, and prints its faults. See check.sh for the rules.
function fault(text) {
  if (!seen[name, text]++) print target ": " name ": " text
  failed = 1
}

# Metadata follows the code, so a function's faults wait for the news that it is a kernel.
/^[A-Za-z_][A-Za-z0-9_.]*:/ { name = substr($1, 1, length($1) - 1) }
$1 == ".amdhsa_kernel" {
  if (has_flat[name]) fault("has a flat access, but only global pointers")
  if (name ~ /^(light_)?(quiet|barrier)/ && write_backs[name] > 1) fault("writes back more than once")
}

# Whatever might publish data, or leave the straight path, must come after the wait.
/^[ \t]*(s_waitcnt.*vmcnt\(0\)|s_wait_storecnt(_dscnt)? (0x)?0$)/ { is_writing_back = 0 }
is_writing_back && $1 ~ /^((flat|global|buffer)_(store|atomic)|s_(barrier|c?branch|s(et|wap)_?pc|endpgm))/ {
  fault("does not await a write-back")
  is_writing_back = 0
}
$1 ~ /^(buffer_wbl2|global_wb)$/ {
  is_writing_back = 1
  write_backs[name]++
  n_write_backs++
}

# An outlined function may be given shared or private memory, but never as an atomic word.
$1 ~ /^flat_/ {
  has_flat[name] = 1
  if ($1 ~ /^flat_atomic/ || / (sc1|glc|scope:SCOPE_SYS)/) fault("has a flat atomic access")
}

$1 == ".name:" { name = $2 }
$1 == ".vgpr_count:" {
  limit = name ~ /^light_/ ? light_limit : limit_of_any
  if ($2 > limit) fault("takes " $2 " registers, more than " limit)
  registers = registers " " name "=" $2
}

END {
  if (registers == "") fault("there is no kernel")
  print target ": " n_write_backs + 0 " write-backs; registers:" registers
  exit failed
}
