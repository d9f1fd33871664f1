/* An empty library. It marks the end of the loader's list: see gpu_runtime_flag(). */
typedef int empty_library;
