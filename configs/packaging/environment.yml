# All that a build needs, without root. From the checkout:
#   conda env create -f configs/packaging/environment.yml && conda activate tracesweep
#   cmake -S . -B build -G Ninja -DCMAKE_PREFIX_PATH="$CONDA_PREFIX"
#   cmake --build build && cmake --install build --prefix "$CONDA_PREFIX"
# Add openmpi for tracesweep-mpi, unless the site's own MPI is to be used. For OTF2, add the prefix
# of a libotf2, such as Score-P's, to CMAKE_PREFIX_PATH.
name: tracesweep
channels:
  - conda-forge
dependencies:
  - c-compiler
  - cmake >=3.18
  - ninja
  - pkg-config
  - hdf5 * nompi*
  - isa-l
  - jansson
  - libutf8proc
  - xxhash
  - zlib
