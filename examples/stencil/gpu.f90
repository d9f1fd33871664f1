! The stencil of cpu.f90 on the GPU. The driver enqueues every step without waiting for any.
program stencil_gpu
  use, intrinsic :: iso_c_binding
  use gshmem
  use problem
  implicit none

  interface  ! to kernels.hip
    type(c_ptr) function allocate_on_gpu(count) bind(C)
      import
      integer(c_size_t), value :: count
    end function
    subroutine enqueue_relax(stream, n, rate, new, old) bind(C)
      import
      type(gshmem_stream), value :: stream
      integer(c_int), intent(in) :: n(3)
      real(c_double), value :: rate
      type(c_ptr), value :: new, old
    end subroutine
  end interface

  type(gshmem_job) :: job
  type(gshmem_halo) :: halo
  type(gshmem_stream) :: stream
  real(c_double), pointer :: u(:, :, :, :)  ! on the GPU: Fortran only names its parts
  real(c_double), allocatable :: on_host(:, :, :)
  integer :: gpus, step, now

  call start(job)
  call gshmem_gpu_count(job, gpus)
  call gshmem_reduce(job, gpus, GSHMEM_OP_MIN)
  if (gpus == 0) call leave(job, 77, 'a PE has no GPU; gshmem-info says why')
  call gshmem_gpu_select(job)
  call gshmem_stream_create(job, stream)

  call c_f_pointer(allocate_on_gpu(2*product(n + 2_c_size_t)), u, [n + 2, 2])
  allocate (on_host, source=initial_values(n, offset))
  call gshmem_copy(job, u(2:n(1) + 1, 2:n(2) + 1, 2:n(3) + 1, 1), on_host)
  call gshmem_halo_create(job, halo, u(:, :, :, 1), width=1, pes=parts, periodic=.true., corners=.false.)

  now = 1
  do step = 1, steps
    call gshmem_halo_exchange(halo, u(:, :, :, now), stream=stream)
    call enqueue_relax(stream, n, rate, c_loc(u(1, 1, 1, 3 - now)), c_loc(u(1, 1, 1, now)))
    now = 3 - now
  end do
  call gshmem_stream_synchronize(job, stream)
  call gshmem_stream_destroy(job, stream)

  call gshmem_copy(job, on_host, u(2:n(1) + 1, 2:n(2) + 1, 2:n(3) + 1, now))
  call finish(job, on_host, 'GPU')
end program
