"""This process's part of a job under `accelerate launch`, read from the environment so that torch stays unloaded."""

import os
from dataclasses import dataclass

import modeling_wblut as wb

# What torchrun and the MPI launchers set, which are the ones that accelerate starts processes with.
_VARIABLES = [
    ("RANK", "WORLD_SIZE", "LOCAL_RANK"),
    ("PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_RANK"),
]
_LAUNCHED = {"TORCHELASTIC_RUN_ID", "MASTER_ADDR"}


@dataclass(frozen=True)
class Rank:
    index: int = 0
    count: int = 1
    local_index: int = 0

    @classmethod
    def from_environment(cls) -> "Rank":
        for names in _VARIABLES:
            index, count, local_index = (os.environ.get(name, "") for name in names)
            if index and count:
                # Clusters export RANK and WORLD_SIZE to every shell. Obeying those would leave most files undone.
                if names[0] == "RANK" and not (local_index and _LAUNCHED & os.environ.keys()):
                    continue
                if not ((index + count + local_index).isdecimal() and int(index) < int(count)):
                    raise wb.UsageError(f"{names[0]}={index} and {names[1]}={count} in the environment name no process")
                return cls(int(index), int(count), int(local_index or 0))
        return cls()

    def device(self, name: str | None) -> str | None:
        """Give each process on a machine its own GPU."""
        return f"cuda:{self.local_index}" if name == "cuda" and self.count > 1 else name
