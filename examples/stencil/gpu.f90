! The stencil of cpu.f90 on the GPU. Kernels compute and send the halos, and the stream waits for
! those of the neighbours, so the driver enqueues every step without waiting for any.
program stencil_gpu
  use, intrinsic :: iso_c_binding
  use gshmem
  use problem
  implicit none

  interface
    ! In kernels.hip. It prints the cause of a failure.
    logical(c_bool) function enqueue_step(ctx, stream, part, rate, new, old, arrived) bind(C)
      import
      type(gshmem_ctx), value :: ctx
      type(gshmem_stream), value :: stream
      type(subdomain), intent(in) :: part
      real(c_double), value :: rate
      type(c_ptr), value :: new, old, arrived
    end function
  end interface

  type(gshmem_job) :: job
  type(gshmem_stream) :: stream
  type(subdomain) :: part
  real(c_double), pointer :: u(:, :, :, :) => null()  ! on the GPU: Fortran only names its parts
  integer(c_int64_t), pointer :: arrived(:) => null()
  real(c_double), allocatable :: on_host(:, :, :)
  integer :: gpus, step, now

  call start(job, part)
  call gshmem_gpu_count(job, gpus)
  call gshmem_reduce(job, gpus, GSHMEM_OP_MIN)
  if (gpus == 0) call leave(job, 77, 'a PE has no GPU; gshmem-info says why')
  call gshmem_gpu_select(job)
  call gshmem_stream_create(job, stream)

  call gshmem_allocate(job, u, lbounds=0, ubounds=[part%largest + 1, 1], space=GSHMEM_SPACE_GPU)
  call gshmem_allocate(job, arrived, lbounds=0, ubounds=1, space=GSHMEM_SPACE_GPU, zero=.true.)
  allocate (on_host(0:ubound(u, 1), 0:ubound(u, 2), 0:ubound(u, 3)))
  call initial_values(on_host, part%offset - 1)
  call gshmem_copy(job, u(:, :, :, 0), on_host)

  now = 0
  do step = 1, steps
    now = 1 - now
    if (.not. enqueue_step(gshmem_default_ctx(job), stream, part, rate, c_loc(u(0, 0, 0, now)), &
                           c_loc(u(0, 0, 0, 1 - now)), c_loc(arrived(now)))) error stop 1
    call gshmem_signal_wait(job, arrived(now), GSHMEM_CMP_GE, 6*((step + 1_c_int64_t)/2), &
                            stream=stream)
  end do
  call gshmem_stream_synchronize(job, stream)
  call gshmem_stream_destroy(job, stream)

  call gshmem_copy(job, on_host, u(:, :, :, now))
  call finish(job, part, on_host(1:part%n(1), 1:part%n(2), 1:part%n(3)), 'GPU')
end program
