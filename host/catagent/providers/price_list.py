"""Looks up prices and context windows in genai-prices. That library is large, so it is imported late."""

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
    # Use the price at noon, when no night-time discount applies.
    listed = entry.get_prices(datetime.now(UTC).replace(hour=12))
    prices = [vars(listed).get(name) for name in _FIELDS]
    thresholds = {
        0,
        *(tier.start for price in prices if isinstance(price, TieredPrices) for tier in price.tiers),
    }
    rates = []
    for start in sorted(thresholds):
        input_rate, output_rate, cache_read, cache_write = (_rate(price, start) for price in prices)
        if input_rate is not None and output_rate is not None:
            rates.append(Rates(input_rate, output_rate, cache_read, cache_write, start))
    # A self-hosted server can serve any model under a well-known name, with a much smaller context window.
    return Facts(None if profile.self_hosted else entry.context_window, prices=tuple(rates))


def _rate(price: Any, start: int) -> float | None:
    if isinstance(price, TieredPrices):
        price = next((tier.price for tier in reversed(price.tiers) if tier.start <= start), price.base)
    return None if price is None else float(price)
