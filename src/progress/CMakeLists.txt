gshmem_add_layer(progress SOURCES affinity.cpp backoff.cpp progress.cpp USES gshmem_monitor)
