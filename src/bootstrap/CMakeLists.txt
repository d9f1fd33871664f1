gshmem_add_layer(bootstrap
  SOURCES auth_listener.cpp bootstrap.cpp descriptor_message.cpp frame.cpp handshake.cpp hmac.cpp
          hub.cpp keepalive.cpp key_value_store.cpp launcher.cpp launcher_table.cpp
          launchers_libraries.cpp libraries.cpp node_link.cpp node_setup.cpp pmi.cpp pmi2.cpp
          process.cpp rendezvous.cpp socket.cpp tcp.cpp tree.cpp unique_id.cpp unique_id_provider.cpp
  USES gshmem_support)
target_compile_definitions(gshmem_bootstrap PRIVATE GSHMEM_MULTIARCH="${CMAKE_LIBRARY_ARCHITECTURE}")

add_subdirectory(plugins)
