#pragma once

// The settings of an MPI library, through its tool interface.

#include <mpi.h>

#include <optional>

namespace sparticle::detail {

/// Whether a control variable that holds one flag or integer is other than 0. Nothing, if this MPI has no such
/// variable.
inline std::optional<bool> control_variable_is_on(const char* name) {
  // Open MPI 4 takes the tool interface's thread level for the whole library's, so ask for the one in force.
  int level = 0;
  MPI_Query_thread(&level);
  if (MPI_T_init_thread(level, &level) != MPI_SUCCESS) return std::nullopt;
  std::optional<bool> on;
  int index = 0;
  int count = 0;
  MPI_T_cvar_handle handle{};
  if (MPI_T_cvar_get_index(name, &index) == MPI_SUCCESS &&
      MPI_T_cvar_handle_alloc(index, nullptr, &handle, &count) == MPI_SUCCESS) {
    long long value = 0;  // Wide enough for a flag or an integer of any type.
    if (count == 1 && MPI_T_cvar_read(handle, &value) == MPI_SUCCESS) on = value != 0;
    MPI_T_cvar_handle_free(&handle);
  }
  MPI_T_finalize();
  return on;
}

}  // namespace sparticle::detail
