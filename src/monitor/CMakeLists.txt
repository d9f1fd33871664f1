gshmem_add_layer(monitor
  SOURCES failure.cpp host_watchdog.cpp kernel_watchdog.cpp monitor.cpp
  USES gshmem_bootstrap gshmem_gpu)
