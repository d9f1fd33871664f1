gshmem_add_layer(collective
  SOURCES agreement.cpp fold.cpp gpu_probe.cpp gpu_team.cpp gpu_windows.cpp
          host_collectives.cpp host_executor.cpp
          host_variable.cpp request.cpp topology.cpp workspace.cpp
  USES gshmem_transport)
