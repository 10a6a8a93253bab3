"""An owner's daily allowance of tokens."""

from dataclasses import dataclass

from catagent.errors import HostError
from catagent.messages import Usage
from catagent.storage.usage import UsageStore


@dataclass(frozen=True, slots=True)
class Budget:
    usage: UsageStore
    owner: str
    tokens: int | None

    def check(self) -> None:
        if self.tokens is not None and self.usage.today(self.owner) >= self.tokens:
            raise HostError(
                "budget_exceeded",
                f"This script has used its {self.tokens:,} tokens for today. "
                f"To allow more, run `catagent script budget {self.owner} TOKENS`.",
            )

    def spend(self, model_id: str, usage: Usage) -> None:
        self.usage.add(self.owner, model_id, usage)
