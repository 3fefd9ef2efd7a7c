"""Builds the checkout that holds this file:

spack repo add configs/packaging/spack && spack install tracesweep
"""

from pathlib import Path

from spack.package import *


class Tracesweep(CMakePackage):
    """Parallel analysis of Legion Prof, OTF2 and Massif logs, with results in HDF5."""

    git = Path(__file__).resolve().parents[5].as_uri()

    license("Apache-2.0")

    version("main", branch="main")

    variant("mpi", default=True, description="Build tracesweep-mpi")
    variant("otf2", default=True, description="Read and write OTF2")

    depends_on("c", type="build")
    depends_on("cmake@3.18:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("hdf5@1.10.3:")
    depends_on("jansson")
    depends_on("libisal")
    depends_on("utf8proc")
    depends_on("xxhash@0.8:")
    depends_on("mpi", when="+mpi")
    depends_on("otf2@3:", when="+otf2")

    # In quotes, since Spack runs on Python 3.6, where list[str] is an error.
    def cmake_args(self) -> "list[str]":
        return [
            self.define("TSW_BUILD_TESTS", False),
            self.define_from_variant("TSW_WITH_MPI", "mpi"),
            self.define_from_variant("TSW_WITH_OTF2", "otf2"),
        ]
