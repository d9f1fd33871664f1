gshmem_add_layer(memory
  SOURCES allocator.cpp backing.cpp gpu_backing.cpp gpu_memory.cpp headroom.cpp heap.cpp region.cpp scratch.cpp
          shared_memory.cpp shared_pages.cpp
          pages/stop_the_world.cpp pages/fork.cpp pages/mappings.cpp pages/moves.cpp
          ipc.cpp ipc_event.cpp ipc_handle.cpp
          window_memory.cpp
  USES gshmem_monitor)
# A stress test links its own builds of these in their place.
set_source_files_properties(allocator.cpp heap.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
