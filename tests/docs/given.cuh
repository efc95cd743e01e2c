#pragma once

// What the manual's fragments of code take for granted. Nothing here is defined: they are compiled and not linked.

#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include <sparticle/core/graph.cuh>
#include <sparticle/core/timer.cuh>
#include <sparticle/dynamics/cuda.cuh>
#include <sparticle/forces/cuda.cuh>
#include <sparticle/forces/force_field_data.hpp>
#include <sparticle/io/matrix_market.hpp>
#include <sparticle/io/read_system.hpp>
#include <sparticle/linalg/csr_matrix.cuh>
#include <sparticle/linalg/solvers/cg.hpp>
#include <sparticle/pair/potentials/morse.hpp>
#include <sparticle/particles/packing.cuh>
#if defined(WITH_MPI)
#include <sparticle/distributed/cuda.cuh>
#endif

// The programs compile these kernels.
extern template sparticle::force_model<float, sparticle::cuda_executor> sparticle::model_of(const force_field&);

namespace given {

namespace sp = sparticle;

extern sp::cuda_executor gpu;
extern cudaStream_t my_stream;
extern int grid, block, steps;
extern std::size_t n;
extern float *d_x, *d_v, *d_f;
extern sp::box box;
extern std::vector<int> types;
extern std::vector<double> charges, masses, sigma, epsilon;
extern std::vector<sp::atom_pair> bonds;
extern sp::topology atoms;
extern sp::force_calculator<sp::cuda_executor, sp::lennard_jones<float>, sp::pme<float>> calculator;

__global__ void my_integrator(float*, float*, float*);

namespace memory {
void queue_work();
}

namespace forces {
extern float *x, *f;
extern sp::xyz_view<float, sp::device_space> positions, forces;
extern sp::pme_options options;
__global__ void my_barostat(sp::box*);
}  // namespace forces

namespace terms {
extern sp::xyz_view<float, sp::device_space> positions, forces;
}

namespace bonded {
extern sp::xyz_view<float, sp::device_space> positions, forces;
}

namespace dynamics {
extern sp::water_model water;
extern std::vector<sp::vec3<double>> positions;
extern sp::xyz_view<float, sp::device_space> x, v, f;
extern sp::verlet<float, sp::cuda_executor> integrator;
extern sp::velocity_rescaling<float, sp::cuda_executor> thermostat;
extern sp::cell_rescaling<float, sp::cuda_executor> pressure;
extern sp::bonded_topology molecule;
extern double dt;
__global__ void my_bonds(sp::xyz_view<const float, sp::device_space>, sp::xyz_view<float, sp::device_space>,
                         sp::extra_terms*);
}  // namespace dynamics

namespace packing {
extern sp::particle_set<sp::cuda_executor, sp::field::position<float>, sp::field::id> atoms;
extern sp::send_lists<sp::cuda_executor> lists;
extern sp::domain home;
extern sp::device_view<std::byte> outgoing, incoming;
extern std::vector<std::size_t> counts;
void send(const std::vector<std::size_t>&, sp::device_view<std::byte>);
void receive(std::vector<std::size_t>&, sp::device_view<std::byte>);
}  // namespace packing

namespace mpi {
extern sp::topology whole_topology;
extern sp::bonded_topology whole_bonded_topology;
extern sp::lennard_jones<float> lennard_jones;
extern sp::pme<float> pme;
extern sp::topology one_of_each;
extern sp::bonded_topology bonded_of_each;
extern sp::body_description bodies_of_each;
extern std::vector<std::int64_t> my_ids;
extern std::vector<sp::vec3<double>> my_positions;
extern sp::simulation_options options;
}  // namespace mpi

namespace sparse {
extern sp::csr_matrix<double> a;
extern sp::vector<double> b, x;
extern std::vector<double> values;
extern sp::device_view<int> rows, columns, fixed_unknowns;
extern sp::device_view<double> element_values, fixed_values;
__global__ void assemble(double*);
__global__ void laplacian(const double*, double*);
}  // namespace sparse

namespace sparse_multigrid {
extern sp::csr_matrix<double> a;
extern sp::vector<double> b, x;
extern std::vector<double> values, coordinates;
}  // namespace sparse_multigrid

namespace files {
extern sp::cuda_executor executor;
}

}  // namespace given
