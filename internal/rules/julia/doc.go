// Package julia has the rules for a Julia project's manifest, artifacts and choice of CUDA.
package julia
