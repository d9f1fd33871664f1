gshmem_add_layer(bootstrap
  SOURCES bootstrap.cpp auth_listener.cpp hub.cpp key.cpp launcher.cpp libraries.cpp keepalive.cpp
          environment_guard.cpp node_link.cpp descriptor_message.cpp pmi.cpp process.cpp socket.cpp star.cpp tcp.cpp
          unique_id.cpp unique_id_provider.cpp
  USES gshmem_support)

add_subdirectory(plugins)
