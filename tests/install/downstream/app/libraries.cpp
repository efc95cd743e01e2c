// Shows that the targets bring FFTW in both precisions, and MPI.

#include <fftw3.h>
#include <mpi.h>

int main() {
  fftw_cleanup();
  fftwf_cleanup();
  int started = 1;
  return MPI_Initialized(&started) == MPI_SUCCESS ? started : 1;
}
