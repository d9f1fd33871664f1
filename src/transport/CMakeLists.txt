gshmem_add_layer(transport
  SOURCES op.cpp router.cpp gda/gda.cpp gda/key_table.cpp gda/queues.cpp
          ipc/gpu_transport.cpp ipc/load_store.cpp
          network/channels.cpp network/client.cpp network/client_rdma.cpp network/copy_launcher.cpp
          network/gpu_stager.cpp network/liveness.cpp network/local_wire.cpp network/network.cpp
          network/records.cpp network/registry.cpp network/requests.cpp network/selection.cpp
          network/server.cpp proxy/proxy.cpp
  USES gshmem_memory gshmem_progress)
add_subdirectory(mpi)
add_subdirectory(nic)
add_subdirectory(ofi)
add_subdirectory(verbs)
