"""Heat spreading along a rod, with mpi4py and numpy: mpirun -n 4 python3 heat.py"""

import numpy as np
from mpi4py import MPI

POINTS = 240
STEPS = 500

world = MPI.COMM_WORLD
left = world.rank - 1 if world.rank > 0 else MPI.PROC_NULL
right = world.rank + 1 if world.rank < world.size - 1 else MPI.PROC_NULL

# Each rank has a stretch of the rod, and a copy of each neighbour's nearest point.
places = np.array_split(np.arange(POINTS), world.size)[world.rank]
rod = np.zeros(len(places) + 2)
rod[1:-1] = 100.0 * (abs(places - POINTS // 2) < 10)

for _ in range(STEPS):
    world.Sendrecv(rod[1:2], dest=left, recvbuf=rod[-1:], source=right)
    world.Sendrecv(rod[-2:-1], dest=right, recvbuf=rod[:1], source=left)
    rod[1:-1] += 0.25 * (rod[:-2] - 2 * rod[1:-1] + rod[2:])

hottest = world.reduce(rod[1:-1].max(), op=MPI.MAX)
if world.rank == 0:
    print(f"After {STEPS} steps on {world.size} ranks, the hottest point is at {hottest:.2f}.")
