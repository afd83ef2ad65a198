"""What a Python job does before its own work. With an argument it lists the modules' files."""

import sys

import numpy
from mpi4py import MPI

assert MPI.COMM_WORLD.allreduce(numpy.ones(1))[0] == MPI.COMM_WORLD.size
if sys.argv[1:]:
    for module in list(sys.modules.values()):
        for attribute in ("__file__", "__cached__"):
            print(vars(module).get(attribute) or "")
