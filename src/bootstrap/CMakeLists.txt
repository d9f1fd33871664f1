gshmem_add_layer(bootstrap
  SOURCES auth_listener.cpp bootstrap.cpp descriptor_message.cpp frame.cpp hub.cpp keepalive.cpp
          key_value_store.cpp launcher.cpp libraries.cpp node_link.cpp node_setup.cpp pmi.cpp
          process.cpp socket.cpp tcp.cpp tree.cpp unique_id.cpp unique_id_provider.cpp
  USES gshmem_support)

add_subdirectory(plugins)
