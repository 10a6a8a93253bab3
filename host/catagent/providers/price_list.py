"""Looks up prices and context windows in genai-prices. That library is large, so it is imported late."""

import itertools
from datetime import UTC, datetime, timedelta
from typing import Any

from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import TieredPrices
from msgspec.structs import replace

from catagent.providers.profile import Profile
from catagent.storage.models import Facts, Rates

_FIELDS = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok", "output_image_mtok")
STEP_MINUTES = 30


def published_facts(profile: Profile) -> Facts:
    if not profile.vendor.prices:
        return Facts()
    try:
        _, entry = get_snapshot().find_provider_model(profile.model.model, None, profile.vendor.prices, None)
    except LookupError:
        return Facts()
    midnight = datetime.now(UTC).replace(hour=0, minute=0)

    def rates_at(minute: int) -> list[Rates]:
        return _tiers(entry.get_prices(midnight + timedelta(minutes=minute)))

    # The price at noon is the base price. Some vendors charge another at certain times of the day.
    base = rates_at(12 * 60)
    rates = [*base]
    for tiers, group in itertools.groupby(range(0, 24 * 60, STEP_MINUTES), rates_at):
        minutes = list(group)
        if base and tiers != base:
            rates += [replace(tier, minutes=(minutes[0], minutes[-1] + STEP_MINUTES)) for tier in tiers]
    # A self-hosted server can serve any model under a well-known name, with a much smaller context window.
    return Facts(None if profile.self_hosted else entry.context_window, prices=tuple(rates))


def _tiers(listed: object) -> list[Rates]:
    prices = [vars(listed).get(name) for name in _FIELDS]
    thresholds = {
        0,
        *(tier.start for price in prices if isinstance(price, TieredPrices) for tier in price.tiers),
    }
    rates = []
    for start in sorted(thresholds):
        input_rate, output_rate, cache_read, cache_write, image = (_rate(price, start) for price in prices)
        if input_rate is not None and output_rate is not None:
            rates.append(Rates(input_rate, output_rate, cache_read, cache_write, start, image))
    return rates


def _rate(price: Any, start: int) -> float | None:
    if isinstance(price, TieredPrices):
        price = next((tier.price for tier in reversed(price.tiers) if tier.start <= start), price.base)
    return None if price is None else float(price)
