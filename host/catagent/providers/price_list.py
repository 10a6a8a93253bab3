"""Prices and context windows from genai-prices. It is large, so it is read only when a model is set up."""

from datetime import UTC, datetime
from typing import Any

from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import TieredPrices

from catagent.providers.profile import Profile
from catagent.storage.models import Facts, Rates

_FIELDS = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok")


def published_facts(profile: Profile) -> Facts:
    if not profile.vendor.prices:
        return Facts()
    try:
        _, entry = get_snapshot().find_provider_model(profile.model.model, None, profile.vendor.prices, None)
    except LookupError:
        return Facts()
    # At noon, which is outside the night-time discounts.
    listed = entry.get_prices(datetime.now(UTC).replace(hour=12))
    prices = [vars(listed).get(name) for name in _FIELDS]
    starts = {0, *(tier.start for price in prices if isinstance(price, TieredPrices) for tier in price.tiers)}
    rates = []
    for start in sorted(starts):
        sent, received, read, written = (_rate(price, start) for price in prices)
        if sent is not None and received is not None:
            rates.append(Rates(sent, received, read, written, start))
    # A self-hosted server may give any model a famous name, with a far smaller window.
    return Facts(None if profile.self_hosted else entry.context_window, prices=tuple(rates))


def _rate(price: Any, start: int) -> float | None:
    if isinstance(price, TieredPrices):
        price = next((tier.price for tier in reversed(price.tiers) if tier.start <= start), price.base)
    return None if price is None else float(price)
