#pragma once

// The public headers that both back ends offer.

#include <sparticle/core/units.hpp>
#include <sparticle/forces/calculator.hpp>
#include <sparticle/forces/mesh_calculator.hpp>
#include <sparticle/forces/tip4p.hpp>
#include <sparticle/forces/water_models.hpp>
#include <sparticle/pair/coulomb/reaction_field.hpp>
#include <sparticle/pair/pair_table.hpp>
#include <sparticle/pair/potentials/lennard_jones.hpp>
