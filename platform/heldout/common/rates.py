import time

from django.core.cache import caches


def count_this_minute(what: str, add: int = 1) -> int:
    """How often this process has seen it in the current minute, after adding."""
    rates, key = caches["rates"], f"{what}:{time.time() // 60}"
    rates.add(key, 0, 120)
    return rates.incr(key, add)
