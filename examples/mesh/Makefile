# Builds the solver against an installed gshmem. Set PKG_CONFIG_PATH if pkg-config cannot find it.
#   make mesh-cpu      or mesh-cuda, or mesh-hip
PKG_CONFIG ?= pkg-config
CXXFLAGS ?= -O2
NVCC ?= nvcc
NVCCFLAGS ?= -O2 -arch=native
HIPCC ?= hipcc
HIPCCFLAGS ?= -O2

gshmem_flags := $(shell $(PKG_CONFIG) --cflags --libs gshmem)

mesh-cpu: mesh_cpu.cpp driver.hpp mesh.hpp part.hpp
	$(CXX) $(CXXFLAGS) -std=c++17 -o $@ $< $(gshmem_flags)
mesh-cuda: mesh.hip driver.hpp mesh.hpp part.hpp
	$(NVCC) $(NVCCFLAGS) -std=c++17 -o $@ -x cu $< $(gshmem_flags)
mesh-hip: mesh.hip driver.hpp mesh.hpp part.hpp
	$(HIPCC) $(HIPCCFLAGS) -std=c++17 -o $@ $< $(gshmem_flags)

.PHONY: clean
clean:
	$(RM) mesh-cpu mesh-cuda mesh-hip
