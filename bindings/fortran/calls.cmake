# The module's procedures. cmake/Generate.cmake turns each row into a Fortran interface and the C++
# entry point behind it, so the two cannot disagree. To bind a new C function, add a call() row,
# and an arguments() row for any new argument name. The header's constants are copied by themselves.
#
# Specifics are numbered within their generic and are ABI, so new ones go after those of that name.

# The types that a symmetric pointer can have. Those that only some compilers know are probed.
set(pointer_types
  "integer(int8)" "integer(int16)" "integer(int32)" "integer(int64)"
  "logical(int8)" "logical(int16)" "logical(int32)" "logical(int64)"
  "real(real32)" "real(real64)" "complex(real32)" "complex(real64)")
add_types_if_known(pointer_types "integer(16)")
add_types_if_known(pointer_types "real(10)" "complex(10)")
add_types_if_known(pointer_types "real(16)" "complex(16)")

# arguments(FORTRAN C++ NAME...): how the arguments with these names are passed. A C++ type of Array
# is a descriptor. A call says NAME? for an optional argument and NAME:LIKE to pass it as LIKE is.
set(any "type(*), dimension(..)")
arguments("${any}, target, asynchronous, intent(inout)" Array dest atom old)
arguments("${any}, target, asynchronous, intent(in)" Array source words)
arguments("${any}, intent(inout)" Array met taken indices total handle)
arguments("${any}, intent(in)" Array value expected desired mask zero bytes alignment heap_size
          offset extents lbounds ubounds dest_counts dest_offsets source_counts source_offsets)
arguments("character(kind=c_char, len=*), intent(in)" Array settings reason)
arguments("character(kind=c_char, len=*), intent(out)" Array why)
arguments("integer(c_int), intent(in)" "const int" pe op cmp root space comm rank n_pes device
          layout start stride size width color key)
arguments("integer(c_int), intent(out)" int count index)
arguments("integer(c_int64_t), target, asynchronous, intent(inout)" uint64_t signal lock)
arguments("integer(c_int64_t), intent(out)" uint64_t seen)
arguments("integer(c_size_t), target, asynchronous, intent(inout)" size_t total_bytes)
arguments("type(c_ptr), intent(in)" "void* const" user_data)
arguments("type(c_ptr), intent(inout)" "void*" block)
arguments("type(c_ptr), intent(out)" "void*" address)
arguments("type(gshmem_unique_id), intent(in)" "const gshmem_unique_id_t" unique_id)
arguments("type(gshmem_unique_id), intent(out)" gshmem_unique_id_t id)
arguments("procedure(gshmem_allgather)" Allgather allgather)
arguments("type(gshmem_ipc_handle), intent(out)" gshmem_ipc_handle_t new_ipc_handle)
foreach(handle ipc_event job team ctx stream window)
  arguments("type(gshmem_${handle}), intent(in)" "const gshmem_${handle}_t" ${handle})
  arguments("type(gshmem_${handle}), intent(out)" gshmem_${handle}_t new_${handle})
  arguments("type(gshmem_${handle}), intent(inout)" gshmem_${handle}_t old_${handle})
endforeach()
arguments("type(keyword_enforcer), intent(in)" "const void" keywords_only)

# Other optional arguments are given by keyword only, or they would take a trailing ierr as in MPI.
# These come first in a row. Their types refuse an integer, but for extents, which is the usual one.
set(positional_optionals stream reason why extents)

# call(NAME ARGUMENTS EXPRESSION): the subroutine gshmem_NAME, with stat= and errmsg= added. One
# that starts with a context or a team takes a job too. EXPRESSION throws or gives a status.

call(init "job:new_job comm? settings? heap_size? rank? n_pes? unique_id? allgather? user_data?"
     "init(job, comm, settings, heap_size, rank, n_pes, unique_id, allgather, user_data)")
call(finalize "job:old_job" "finalize(job)")
call(abort "job reason?" "gshmem_abort(job, reason ? reason.text().c_str() : nullptr)")
call(check "job" "gshmem_check(job)")
call(make_unique_id "id" "gshmem_make_unique_id(&id)")

foreach(type IN LISTS pointer_types)
  arguments("${type}, dimension(..), pointer, intent(out)" Array new_pointer)
  arguments("${type}, dimension(..), pointer, intent(inout)" Array old_pointer)
  arguments("${type}, dimension(..), pointer, intent(in)" Array pointer)
  call(allocate "job array:new_pointer extents? lbounds? ubounds? space? zero? alignment?"
       "allocate(job, array, {extents, lbounds, ubounds}, {space, zero, alignment})")
  call(deallocate "job array:old_pointer" "deallocate(job, array)")
  call(ptr "ctx remote:new_pointer local:pointer pe" "point_at_peer(ctx, remote, local, pe)")
endforeach()
call(ptr "ctx remote:address local:source pe" "point_at_peer(ctx, remote, local, pe)")
call(malloc "job block:address bytes space? zero? alignment?"
     "allocate_bytes(job, block, bytes, {space, zero, alignment})")
call(realloc "job block bytes space?" "reallocate_bytes(job, block, bytes, space)")
call(free "job block" "free_bytes(job, block)")
call(space_of "job array:source space:count" "space_of(job, array, space)")
call(route_to "ctx space pe route:count why?" "route_to(ctx, space, pe, route, why)")
call(has_cpu_atomics "job answer:met" "answer.set_logical(gshmem_has_cpu_atomics(job) != 0)")
call(is_profiled "job answer:met" "answer.set_logical(gshmem_is_profiled(job) != 0)")

call(window_create "job buffer:dest window:new_window" "create_window(job, buffer, window)")
call(window_destroy "window:old_window" "destroy_window(window)")
call(window_at "window offset address" "find_in_window(window, offset, address)")
call(window_bytes "window pe bytes:total" "size_window(window, pe, bytes)")
call(window_is_coherent "window coherent:met"
     "coherent.set_logical(gshmem_window_is_coherent(window) != 0)")

call(ctx_create "team ctx:new_ctx" "gshmem_ctx_create(team, &ctx)")
call(ctx_destroy "ctx:old_ctx" "forget(ctx, gshmem_ctx_destroy(ctx))")
call(fence "ctx" "gshmem_fence(ctx)")
call(quiet "ctx stream? pe?" "quiet(ctx, pe, stream)")

foreach(verb put get)
  call(${verb} "ctx dest source pe stream?" "move<${verb}>(ctx, dest, source, pe, on(stream))")
  call(${verb}_nbi "ctx dest source pe" "move<${verb}>(ctx, dest, source, pe, nbi)")
  call(${verb}_bytes "ctx dest source pe stream?" "move_bytes(${verb}, ctx, dest, source, pe, stream)")
endforeach()
call(put_signal "ctx dest source signal value op pe stream?"
     "put_signal(ctx, dest, source, signal, value, op, pe, on(stream))")
call(put_signal_nbi "ctx dest source signal value op pe"
     "put_signal(ctx, dest, source, signal, value, op, pe, nbi)")
call(signal "ctx signal value op pe stream?" "send_signal(ctx, signal, value, op, pe, stream)")
call(signal_fetch "ctx signal value:seen" "gshmem_signal_fetch(ctx, own_address(ctx, &signal), &value)")
call(signal_wait "ctx signal cmp value stream? seen?"
     "signal_wait(ctx, signal, cmp, value, seen, stream)")

foreach(nbi "" _nbi)
  foreach(op set add and or xor)
    string(TOUPPER GSHMEM_ATOMIC_${op} constant)
    call(atomic_${op}${nbi} "ctx atom value pe old?"
         "atomic(gshmem_atomic${nbi}, ${constant}, ctx, atom, value, pe, old)")
  endforeach()
  call(atomic_fetch${nbi} "ctx value:dest atom:source pe"
       "atomic(gshmem_atomic${nbi}, GSHMEM_ATOMIC_FETCH, ctx, atom, {}, pe, value)")
  call(compare_swap${nbi} "ctx atom expected desired pe old?"
       "compare_swap(gshmem_compare_swap${nbi}, ctx, atom, expected, desired, pe, old)")
endforeach()
call(lock "ctx lock" "gshmem_lock(ctx, lock_address(ctx, lock))")
call(try_lock "ctx lock taken" "try_lock(ctx, lock, taken)")
call(unlock "ctx lock" "gshmem_unlock(ctx, lock_address(ctx, lock))")

set(condition "{ctx, words, cmp, value, mask}")
call(wait "ctx words cmp value mask?" "wait_all(${condition})")
call(test "ctx words cmp value met mask?" "test_all(${condition}, met)")
foreach(verb wait test)
  call(${verb}_any "ctx words cmp value index mask?"
       "find_any(gshmem_${verb}_any, ${condition}, index)")
  call(${verb}_some "ctx words cmp value indices count mask?"
       "find_some(gshmem_${verb}_some, ${condition}, indices, count)")
endforeach()

call(team_split "parent:team color key team:new_team"
     "collective(parent, gshmem_team_split(parent, color, key, &team))")
call(team_split_strided "parent:team start stride size team:new_team"
     "collective(parent, gshmem_team_split_strided(parent, start, stride, size, &team))")
call(team_split_2d "parent:team width row:new_team column:new_team"
     "collective(parent, gshmem_team_split_2d(parent, width, &row, &column))")
call(team_destroy "team:old_team" "forget(team, gshmem_team_destroy(team))")

foreach(name barrier sync)
  call(${name} "team stream?"
       "synchronize({gshmem_${name}, gshmem_${name}_on_stream}, team, stream)")
endforeach()
call(broadcast "team dest root stream? source?" "broadcast(team, dest, source, root, stream)")
call(collect "team dest source stream?" "collect(team, dest, source, stream)")
call(collectv "team dest source total?" "collectv(team, dest, source, total)")
call(alltoall "team dest source stream?" "alltoall(team, dest, source, stream)")
call(alltoall_strided "team dest source stream?" "alltoall_strided(team, dest, source, stream)")
call(alltoallv "team dest dest_counts source source_counts dest_offsets? source_offsets?"
     "alltoallv(team, {dest, dest_counts, dest_offsets}, {source, source_counts, source_offsets})")
foreach(name reduce inclusive_scan exclusive_scan)
  call(${name} "team dest op stream? source?"
       "reduce({gshmem_${name}, gshmem_${name}_on_stream}, team, dest, source, op, stream)")
endforeach()
call(reduce_scatter "team dest source op stream?" "reduce_scatter(team, dest, source, op, stream)")

# The GPU reads and writes these sizes itself, so they stay in bytes and the calls keep their names.
call(collectv_on_stream "team dest source stream total_bytes?"
     "collectv_on_stream(team, dest, source, total_bytes, stream)")
call(alltoallv_on_stream
     "team dest dest_bytes:source source source_bytes:source dest_offsets:source
      source_offsets:source stream"
     "alltoallv_on_stream(team, {dest, dest_bytes, dest_offsets},
                          {source, source_bytes, source_offsets}, stream)")

call(gpu_count "job count" "gshmem_gpu_count(job, &count)")
call(gpu_select "job device?" "gshmem_gpu_select(job, device ? *device : GSHMEM_GPU_BY_LOCAL_RANK)")
call(gpu_device "job device:count" "gshmem_gpu_device(job, &device)")
call(copy "job dest source" "assign(job, dest, source)")
call(stream_create "job stream:new_stream" "gshmem_stream_create(job, &stream)")
call(stream_destroy "job stream:old_stream" "forget(stream, gshmem_stream_destroy(job, stream))")
call(stream_synchronize "job stream" "gshmem_stream_synchronize(job, stream)")
call(device_handle "ctx layout handle"
     "gshmem_device_handle(ctx, layout, handle.contiguous_data(), handle.bytes())")
call(device_window_handle "ctx window layout handle"
     "gshmem_device_window_handle(ctx, window, layout, handle.contiguous_data(), handle.bytes())")

call(ipc_export "array:source handle:new_ipc_handle"
     "gshmem_ipc_export(array.contiguous_data(), array.bytes(), &handle)")
call(ipc_import "handle:value address bytes:total?" "import_range(handle, address, bytes)")
call(ipc_close "address:block" "forget(address, gshmem_ipc_close(address))")
call(ipc_exchange "team buffers:value bytes addresses:total"
     "exchange_buffers(team, buffers, bytes, addresses)")
call(ipc_forget "team" "collective(team, gshmem_ipc_forget(team))")
call(ipc_event_create "event:new_ipc_event" "gshmem_ipc_event_create(&event)")
call(ipc_event_export "event:ipc_event handle:new_ipc_handle"
     "gshmem_ipc_event_export(event, &handle)")
call(ipc_event_import "handle:value event:new_ipc_event"
     "gshmem_ipc_event_import(handle.contiguous_data(), handle.bytes(), &event)")
call(ipc_event_record "event:ipc_event stream" "gshmem_ipc_event_record(event, stream)")
call(ipc_event_wait "event:ipc_event stream" "gshmem_ipc_event_wait_on_stream(event, stream)")
call(ipc_event_destroy "event:old_ipc_event" "forget(event, gshmem_ipc_event_destroy(event))")

# query(NAME ARGUMENT RESULT [C_NAME]): the pure function gshmem_NAME of one handle.
query(my_pe job integer)
query(my_pe team integer team_my_pe)
query(n_pes job integer)
query(n_pes team integer team_n_pes)
query(world job team)
query(node_team job team)
query(shared_team job team)
query(default_ctx job ctx)
query(team_ctx team ctx)
query(ctx_team ctx team)
query(team_job team job)
query(window_job window job)
