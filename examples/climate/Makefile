# Builds the model as $(OUT)/climate. Nothing here is special to profiling but -g.
OUT ?= ../../build/examples
FC = gfortran
FFLAGS = -O3 -g -Wall

# A module comes before the files that use it.
SOURCES = grid.f90 dynamics.f90 radiation.f90 ocean.f90 output.f90 climate.f90

$(OUT)/climate: $(SOURCES) Makefile
	@mkdir -p $@-modules
	$(FC) $(FFLAGS) -fopenmp -J $@-modules -o $@ $(SOURCES)
