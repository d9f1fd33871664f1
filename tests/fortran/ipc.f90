! The application's own GPU buffers, on every PE of a job. It skips without a GPU.
program ipc
  use testing
  implicit none
  interface
    type(c_ptr) function allocate_own_memory(bytes) bind(C)
      import
      integer(c_size_t), value :: bytes
    end function
  end interface
  integer, pointer :: own(:)
  integer :: gpus

  call gshmem_init(job)
  call look_around()
  call gshmem_gpu_count(job, gpus)
  if (gpus == 0) then
    call gshmem_finalize(job)
    stop 77
  end if
  call gshmem_gpu_select(job)
  call c_f_pointer(allocate_own_memory(400_c_size_t), own, [100])
  call gshmem_copy(job, own, count_up(1000*me, 100))
  call export_and_import()
  call exchange()
  call events()
  call gshmem_finalize(job)

contains

  type(gshmem_ipc_handle) function of_next_pe(mine)
    type(gshmem_ipc_handle), intent(in) :: mine
    integer(int8) :: bytes(GSHMEM_IPC_HANDLE_BYTES), all(GSHMEM_IPC_HANDLE_BYTES, 0:last)
    bytes = transfer(mine, bytes)
    call gshmem_collect(job, all, bytes)
    of_next_pe = transfer(all(:, next), mine)
  end function

  subroutine expect_at(address, values, what)
    type(c_ptr), intent(in) :: address
    integer, intent(in) :: values(:)
    character(*), intent(in) :: what
    integer, pointer :: array(:)
    call c_f_pointer(address, array, shape(values))
    call check_values(array, values, what)
  end subroutine

  subroutine export_and_import()
    type(gshmem_ipc_handle) :: handle
    type(c_ptr) :: address
    integer :: bytes
    integer(int8) :: too_narrow

    call gshmem_ipc_export(own(11:60), handle)
    handle = of_next_pe(handle)
    call gshmem_ipc_import(handle, address, bytes=bytes)
    call check(bytes == 200, 'the size of an import')
    call expect_at(address, count_up(1000*next + 10, 50), 'an imported section')
    call gshmem_ipc_close(address)
    call check(.not. c_associated(address), 'a closed address is null')

    call gshmem_ipc_import(transfer(handle, [0_int8], 100), address, stat=stat, errmsg=errmsg)
    call refused('truncated: it has 100 of 256 bytes')
    call gshmem_ipc_import(handle, address, bytes=too_narrow, stat=stat)
    call check(stat /= GSHMEM_OK .and. .not. c_associated(address), 'a size that does not fit')
    call gshmem_ipc_export(own(::2), handle, stat=stat, errmsg=errmsg)
    call refused('array must be contiguous')
  end subroutine

  subroutine exchange()
    type(c_ptr) :: buffers(3), addresses(3, 0:last)
    integer :: pe

    buffers = [c_loc(own), c_null_ptr, c_loc(own(91))]
    call gshmem_ipc_exchange(job, buffers, [400, 0, 40], addresses)
    do pe = 0, last
      call expect_at(addresses(1, pe), count_up(1000*pe, 100), 'the first buffer')
      call check(.not. c_associated(addresses(2, pe)), 'no second buffer')
      call expect_at(addresses(3, pe), count_up(1000*pe + 90, 10), 'the third buffer')
    end do
    call gshmem_ipc_exchange(gshmem_world(job), buffers(1), 4, addresses(1, :), &
                             stat=stat, errmsg=errmsg)
    call refused('addresses must be contiguous')
    call gshmem_ipc_exchange(job, buffers, 40, addresses(:, :merge(0, last, me == 1)), &
                             stat=stat, errmsg=errmsg)
    call refused('addresses has 3 elements')
    call gshmem_ipc_exchange(job, [1_int64, 2_int64, 3_int64], 40, addresses, &
                             stat=stat, errmsg=errmsg)
    call refused('buffers must be type(c_ptr)')
    call gshmem_ipc_exchange(job, buffers, merge(44, 40, me == 1), addresses, &
                             stat=stat, errmsg=errmsg)
    call refused('run over the end')
    call gshmem_ipc_forget(job)
  end subroutine

  subroutine events()
    type(gshmem_ipc_event) :: mine, theirs
    type(gshmem_ipc_handle) :: handle
    type(gshmem_stream) :: stream
    type(c_ptr) :: buffer, addresses(0:last)
    integer, pointer :: source(:)

    space = GSHMEM_SPACE_PINNED
    call make_symmetric(source, count_up(-10*me, 4))
    buffer = c_loc(own)
    call gshmem_ipc_exchange(job, buffer, 16, addresses)
    call gshmem_stream_create(job, stream)
    call gshmem_ipc_event_create(mine)
    call gshmem_ipc_event_export(mine, handle)
    call gshmem_ipc_event_import(of_next_pe(handle), theirs)
    call gshmem_get(job, own(1:4), source, me, stream=stream)
    call gshmem_ipc_event_record(mine, stream)
    call gshmem_sync(job)
    call gshmem_ipc_event_wait(theirs, stream)
    call gshmem_stream_synchronize(job, stream)
    call expect_at(addresses(next), count_up(-10*next, 4), 'data behind an event')
    call gshmem_ipc_event_destroy(theirs)
    call gshmem_ipc_forget(job)
    call gshmem_ipc_event_destroy(mine)
    call gshmem_ipc_event_record(mine, stream, stat=stat, errmsg=errmsg)
    call refused('the event is NULL')
    call gshmem_stream_destroy(job, stream)
    call gshmem_deallocate(job, source)
  end subroutine

end program
