# Builds the solver against an installed gshmem. Set PKG_CONFIG_PATH if pkg-config cannot find it.
#   make cg-cpu      or cg-cuda, or cg-hip
PKG_CONFIG ?= pkg-config
CXXFLAGS ?= -O2
NVCC ?= nvcc
NVCCFLAGS ?= -O2 -arch=native
HIPCC ?= hipcc
HIPCCFLAGS ?= -O2

gshmem_flags := $(shell $(PKG_CONFIG) --cflags --libs gshmem)

cg-cpu: cg_cpu.cpp command_line.hpp poisson.hpp strip.hpp
	$(CXX) $(CXXFLAGS) -std=c++17 -o $@ $< $(gshmem_flags)
cg-cuda: cg.hip command_line.hpp grid.hpp poisson.hpp strip.hpp
	$(NVCC) $(NVCCFLAGS) -std=c++17 -o $@ -x cu $< $(gshmem_flags)
cg-hip: cg.hip command_line.hpp grid.hpp poisson.hpp strip.hpp
	$(HIPCC) $(HIPCCFLAGS) -std=c++17 -o $@ $< $(gshmem_flags)

.PHONY: clean
clean:
	$(RM) cg-cpu cg-cuda cg-hip
