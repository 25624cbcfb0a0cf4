# Builds the model as $(OUT)/climate. Nothing here is special to profiling but -g.
OUT ?= ../../build/examples
FC = gfortran
MPIFC = mpifort
FFLAGS = -O3 -g -Wall

# A module comes before the files that use it.
SOURCES = grid.f90 dynamics.f90 radiation.f90 ocean.f90 output.f90 start.f90

$(OUT)/climate: $(SOURCES) climate.f90 Makefile
	@mkdir -p $@-modules
	$(FC) $(FFLAGS) -fopenmp -J $@-modules -o $@ $(SOURCES) climate.f90

# `make mpi` builds the variant for MPI, which has no threads.
.PHONY: mpi
mpi: $(OUT)/climate-mpi

$(OUT)/climate-mpi: $(SOURCES) climate_mpi.f90 Makefile
	@mkdir -p $@-modules
	$(MPIFC) $(FFLAGS) -frecursive -J $@-modules -o $@ $(SOURCES) climate_mpi.f90
