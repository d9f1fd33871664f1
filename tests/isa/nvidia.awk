# Reads the report of `ptxas -v` for `target`, and prints its faults. See check.sh for the rules.
/Compiling entry function/ { split($0, quoted, "'"); name = quoted[2] }
match($0, /Used [0-9]+ registers/) {
  used = substr($0, RSTART + length("Used ")) + 0
  limit = name ~ /^light_/ ? light_limit : limit_of_any
  if (used > limit) {
    print target ": " name ": takes " used " registers, more than " limit
    failed = 1
  }
  registers = registers " " name "=" used
}

END {
  print target ": " (registers == "" ? "there is no kernel" : "registers:" registers)
  exit failed || registers == ""
}
