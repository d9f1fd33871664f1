gshmem_add_layer(halo
  SOURCES boxes.cpp cells.cpp fields.cpp gpu_exchanger.cpp gpu_tables.cpp grid.cpp
          host_exchanger.cpp indices.cpp members.cpp pattern.cpp plan.cpp shadows.cpp sweep.cpp
  USES gshmem_collective)
