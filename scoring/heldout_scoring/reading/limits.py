"""How much the reader takes in."""

from dataclasses import dataclass

from heldout_scoring.errors import Fault, TooLarge

MIB = 2**20


@dataclass(frozen=True)
class Limits:
    """`max_bytes` holds both before and after decompression."""

    max_bytes: int = 256 * MIB
    max_cells: int = 20_000_000

    def check_bytes(self, size: int, subject: str = "The file") -> None:
        if size > self.max_bytes:
            limit = (
                f"{self.max_bytes / MIB:.4g} MiB" if self.max_bytes >= MIB else f"{self.max_bytes:,} bytes"
            )
            remedy = "Leave out rows and columns that are not needed, or write fewer digits."
            raise TooLarge(Fault(f"{subject} is larger than the limit of {limit}.", remedy))

    def check_cells(self, cells: int, subject: str = "The table") -> None:
        if cells > self.max_cells:
            remedy = "Leave out rows and columns that are not needed, and delete stray cells."
            raise TooLarge(Fault(f"{subject} spans more than the limit of {self.max_cells:,} cells.", remedy))


DEFAULT_LIMITS = Limits()
