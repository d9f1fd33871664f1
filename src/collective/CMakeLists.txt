gshmem_add_layer(collective
  SOURCES agreement.cpp channel_plan.cpp collective_proxy.cpp
          fold.cpp gpu_probe.cpp gpu_team.cpp gpu_windows.cpp host_collectives.cpp
          host_executor.cpp host_report.cpp host_variable.cpp node_tree.cpp nodes.cpp pending.cpp
          pending_queue.cpp request.cpp schedule.cpp topology.cpp workspace.cpp
          algorithms/broadcast.cpp algorithms/bruck.cpp algorithms/collect.cpp
          algorithms/direct.cpp algorithms/pairwise.cpp algorithms/plan.cpp algorithms/rail.cpp
          algorithms/reductions.cpp
  USES gshmem_transport)
